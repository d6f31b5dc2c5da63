"""What the database and the model know about the labels that a training run infers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import batched, compress

import numpy as np
from numpy.typing import NDArray

from spamfilter.labels import HAM, SPAM
from spamfilter.models.probability import FloatArray
from spamfilter.scoring.classification import classify_fields
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE, get_training_hint
from spamfilter.scoring.scorer import Scorer
from spamfilter.sources.document import Document
from spamfilter.store.journal.queries import read_filed_digests, read_junked_digests
from spamfilter.store.training_database import TrainingDatabase
from spamfilter.store.verdict_log import append_verdict_digests, read_verdict_digests
from spamfilter.training.context import TrainingContext

_BATCH_SIZE = 500
_MAX_FIT_SIZE = 20_000  # a larger fit does not score all of its folds
_CALIBRATED_MODEL = "fused"
# A label is contradicted if its message scores further toward the other class than this fraction
# of that class does, and if the other class then has these log-odds, a probability of 0.95.
_OVERLAP_QUANTILE, _MIN_CONTRADICTING_LOG_ODDS = 0.1, 3.0


class LabelEvidence:
    """Supplies the evidence for label screening. Every digest passed in must be in `database`."""

    def __init__(self, database: TrainingDatabase, context: TrainingContext) -> None:
        self._database, self._context = database, context
        self._provisional_scorer: Scorer | None = None
        self.stored_labels = database.read_labels()
        self.explicit_digests = database.read_explicit_digests()
        self.suspect_labels = database.read_suspect_labels()
        self.junked_digests = read_junked_digests(context.database_path)
        self.filed_digests = read_filed_digests(context.database_path)

    @cached_property
    def complete_digests(self) -> set[bytes]:
        """The stored documents whose fields another reading would not change."""
        return self.stored_labels.keys() - self._database.read_format_1_digests()

    def load_current_scorer(self) -> Scorer | None:
        """Return the stored scorer, if it has learned enough to recognize the user's ham."""
        if list(self.stored_labels.values()).count(HAM) < MIN_CLASS_SIZE:
            return None
        scorer = self._database.read_scorer()
        return scorer if scorer and SPAM in scorer.classes and not _lacks_training(scorer) else None

    def fit_provisional_scorer(self, new_labels: Mapping[bytes, str]) -> Scorer | None:
        """Return a scorer for the stored labels and `new_labels`, or the label check's last one."""
        if not self._provisional_scorer and (samples := self._split_labels(new_labels)):
            self._score_out_of_fold(samples[0])
        return self._provisional_scorer

    def find_own_spam_verdicts(self, marked: Mapping[bytes, bytes | None]) -> set[bytes]:
        """Return the digests in `marked` whose header with a spam verdict is not forged.

        `marked` maps each to the digest of the message to which it was attached, if any. A verdict
        that was not logged, as by an older version or with a read-only database, counts if the
        model repeats it. A forger gains nothing from that.
        """
        path = self._context.database_path
        log = read_verdict_digests(path) if marked else set()
        logged = {digest for digest, parent in marked.items() if digest in log or parent in log}
        if marked.keys() == logged or not (scorer := self._database.read_scorer()):
            return logged
        repeated = self.select_by_verdict(scorer, marked.keys() - logged, SPAM)
        append_verdict_digests(path, repeated)  # a later model may not repeat it
        return logged | repeated

    def select_by_verdict(
        self, scorer: Scorer, digests: Iterable[bytes], verdict: str
    ) -> set[bytes]:
        """Return those of `digests` to which `scorer` gives `verdict`."""
        selected: set[bytes] = set()
        for batch in batched(digests, _BATCH_SIZE, strict=False):
            fields = list(self._database.read_fields(batch))
            origins = [Document(b"")] * len(batch)
            results = classify_fields(scorer, self._context.settings, origins, fields)
            selected.update(compress(batch, (result.verdict == verdict for result in results)))
        return selected

    def find_contradicted(self, new_labels: Mapping[bytes, str]) -> set[bytes]:
        """Return the digests in `new_labels` whose out-of-fold scores contradict their labels."""
        samples = self._split_labels(new_labels)
        return new_labels.keys() & {d for sample in samples for d in self._check_sample(sample)}

    def _check_sample(self, labels: dict[bytes, str]) -> Iterable[bytes]:
        """Wrong labels flatten the calibration, so outliers by rank are set aside for a refit."""
        is_spam = np.array([label == SPAM for label in labels.values()])
        log_odds = self._score_out_of_fold(labels)
        is_outlier = _flag_outliers(log_odds, is_spam)
        inliers = dict(compress(labels.items(), ~is_outlier))
        if not is_outlier.any() or not _has_both_classes(inliers):
            return ()
        log_odds[~is_outlier] = self._score_out_of_fold(inliers)
        assert self._provisional_scorer
        outlier_fields = list(self._database.read_fields(compress(labels, is_outlier)))
        logits = self._provisional_scorer.score_documents(outlier_fields).logits
        log_odds[is_outlier] = logits[:, 1] - logits[:, 0]
        is_improbable = np.where(is_spam, -log_odds, log_odds) > _MIN_CONTRADICTING_LOG_ODDS
        # Plentiful ham makes any unusual spam improbable, so spam must be an outlier too.
        return compress(labels, is_improbable & (~is_spam | _flag_outliers(log_odds, is_spam)))

    def _split_labels(self, new_labels: Mapping[bytes, str]) -> list[dict[bytes, str]]:
        """Partition all ham and spam labels into stratified samples of at most one fit's size."""
        labels = sorted(
            (label, digest)
            for digest, label in (self.stored_labels | dict(new_labels)).items()
            if label is not None and label in (HAM, SPAM)
        )
        count = 1 + len(labels) // _MAX_FIT_SIZE
        samples = (dict(sorted((d, label) for label, d in labels[i::count])) for i in range(count))
        return list(filter(_has_both_classes, samples))

    def _score_out_of_fold(self, labels: dict[bytes, str]) -> FloatArray:
        """Return each message's log-odds of spam under a model that was fitted without it."""
        from spamfilter.training.fit import fit_model  # a single correction needs no scipy

        context, documents = self._context, self._database.read_fields(labels)
        context.observer.begin("Checking labels", lambda: len(labels))
        targets = list(labels.values())
        fit = fit_model(documents, targets, _CALIBRATED_MODEL, context.settings, context.jobs)
        context.observer.advance(len(labels))
        assert fit and fit.held_out_scores is not None
        self._provisional_scorer = fit.scorer
        log_odds = np.zeros(len(labels))
        log_odds[np.concatenate(fit.folds)] = np.diff(fit.held_out_scores, axis=1)[:, 0]
        return log_odds


def _flag_outliers(log_odds: FloatArray, is_spam: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return True for each message whose `log_odds` lie well within the other class's range."""
    spam_floor = np.quantile(log_odds[is_spam], _OVERLAP_QUANTILE)
    ham_ceiling = np.quantile(log_odds[~is_spam], 1 - _OVERLAP_QUANTILE)
    return np.where(is_spam, log_odds < ham_ceiling, log_odds > spam_floor)


def _has_both_classes(labels: Mapping[bytes, str]) -> bool:
    counts = Counter(labels.values())
    return min(counts[HAM], counts[SPAM]) >= MIN_CLASS_SIZE


def _lacks_training(scorer: Scorer) -> bool:
    return bool(get_training_hint({name: scorer.class_counts.get(name, 0) for name in (HAM, SPAM)}))
