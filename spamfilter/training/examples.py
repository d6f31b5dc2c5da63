"""Fits and applies a model on labeled documents in memory, as `evaluate` and `review` do."""

from collections.abc import Sequence
from typing import NamedTuple

from spamfilter.features.embeddings import StaticEmbeddings
from spamfilter.scoring.classification import Result, classify_fields
from spamfilter.scoring.scorer import Scorer
from spamfilter.sources.document import Document
from spamfilter.store.training_database import StoredDocument, TrainingDatabase
from spamfilter.training.context import TrainingContext
from spamfilter.training.embedding_fit import fit_embeddings
from spamfilter.training.fit import fit_model


class Example(NamedTuple):
    document: StoredDocument
    label: str
    priority: int = 0  # among documents with the same terms, the highest gives the verdict


def read_examples(database: TrainingDatabase) -> list[Example]:
    """Return the labeled documents, in the order in which they were first learned."""
    labels, priorities = database.read_labels(), database.read_label_priorities()
    return [
        Example(document, label, priorities[document.digest])
        for document in database.read_documents()
        if (label := labels.get(document.digest))
    ]


def fit_examples(
    examples: Sequence[Example],
    model: str,
    context: TrainingContext,
    embeddings: StaticEmbeddings | None = None,
) -> Scorer:
    """Return the scorer that `train` would fit: each digest counts once, and in sorted order."""
    by_digest = {example.document.digest: example for example in reversed(examples)}
    documents, labels, priorities = zip(*sorted(by_digest.values()), strict=True)
    fields = [document.fields for document in documents]
    fit = fit_model(fields, labels, model, context.settings, context.jobs, priorities)
    assert fit  # callers provide two classes
    if embeddings:
        return fit_embeddings(fit, embeddings, fields, (), model, context.settings)[0]
    return fit.scorer


def classify_stored(
    scorer: Scorer, context: TrainingContext, documents: Sequence[StoredDocument]
) -> list[Result]:
    # With text as the content, the start of the body stands in for a missing subject.
    origins = [Document("", document.source, document.position) for document in documents]
    return classify_fields(scorer, context.settings, origins, [d.fields for d in documents])
