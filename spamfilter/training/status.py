"""Summarizes what a database has learned."""

import os
from dataclasses import dataclass
from typing import Any

from spamfilter.scoring.decision_rule import get_training_hint
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import Settings
from spamfilter.store.training_database import TrainingDatabase, open_for_reading
from spamfilter.training.model_update import find_changed_fit_parameters
from spamfilter.training.runs import count_classes

_TOP_WORD_COUNT = 10


@dataclass(frozen=True)
class Status:
    """The state of a database. docs/python.md describes the fields."""

    database: str
    size: int
    documents: dict[str, int]
    unlabeled: int
    em: dict[str, Any] | None
    pending: int
    model: str | None
    terms: int
    telling: dict[str, list[str]]
    hint: str | None
    changed_settings: list[str]
    junk_folders: list[str]
    model_only: bool = False
    embeddings: dict[str, Any] | None = None


def read_status(database_path: str, settings: Settings) -> Status:
    with open_for_reading(database_path) as database:
        scorer, labels = database.read_scorer(), database.read_labels()
        model_only = database.is_model_only
        class_counts = (
            scorer.class_counts if scorer and model_only else count_classes(labels.values())
        )
        model = (database.read_state("fit") or {}).get("model")
        can_refit = model and not model_only
        return Status(
            database=os.path.abspath(database_path),
            size=os.path.getsize(database_path) if os.path.exists(database_path) else 0,
            documents=class_counts,
            unlabeled=sum(not label for label in labels.values()),
            em=database.read_state("em"),
            pending=database.read_state("pending") or 0,
            model=model,
            terms=scorer.vocabulary.size if scorer else 0,
            telling=_find_top_words(scorer, database, labels) if scorer and labels else {},
            hint=get_training_hint(class_counts, bool(scorer and scorer.starter_model)),
            changed_settings=find_changed_fit_parameters(database, settings) if can_refit else [],
            junk_folders=list(database.read_junk_folders()),
            model_only=model_only,
            embeddings=database.read_state("embedding_decision"),
        )


def _find_top_words(
    scorer: Scorer, database: TrainingDatabase, labels: dict[bytes, str | None]
) -> dict[str, list[str]]:
    top_words = {}
    for name, columns in zip(scorer.classes, scorer.statistics.top_term_columns, strict=True):
        documents = database.read_fields(d for d, label in labels.items() if label == name)
        spellings = scorer.vocabulary.find_spellings(columns, documents, scorer.feature_config)
        words = dict.fromkeys(word for _, word in spellings if _is_meaningful(word))
        top_words[name] = list(words)[:_TOP_WORD_COUNT]
    return top_words


def _is_meaningful(word: str) -> bool:
    """Numbers and fragments of addresses or markup say nothing to a reader. CJK words are short."""
    return word.isalpha() and (len(word) > 2 or not word.isascii())
