"""Fits a text model to labeled documents and compiles it to a scorer."""

from collections.abc import Iterable, Sequence
from itertools import islice, tee
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.fields import Fields
from spamfilter.features.mail.authentication import learn_trusted_servers
from spamfilter.features.matrix import build_term_matrix
from spamfilter.features.tokenizer import Hashes
from spamfilter.labels import HAM, SPAM
from spamfilter.models.linear import LinearModel
from spamfilter.models.probability import FloatArray, IndexArray, compute_log_odds
from spamfilter.scoring.calibration import CalibrationInputs
from spamfilter.scoring.decision_rule import MIN_CLASS_SIZE, get_spam_threshold
from spamfilter.scoring.overlay import LabelOverrides
from spamfilter.scoring.scorer import Scorer
from spamfilter.senders.history import HistoryBuilder
from spamfilter.settings import Settings
from spamfilter.training.absent_spam import append_spam_class, build_neutral_fit
from spamfilter.training.fit_record import count_terms
from spamfilter.training.folds import FOLD_COUNT, assign_folds
from spamfilter.training.mail_calibration import estimate_rates, fit_calibration
from spamfilter.training.mail_sample import MailSample
from spamfilter.training.missing_views import balance_missing_views
from spamfilter.training.starter.model import StarterFit, fit_starter_model
from spamfilter.training.statistics import compute_statistics, flag_common_terms
from spamfilter.training.text_models import LabeledData, load_text_model

# These limit a scorer's size, and so the memory that classifying takes.
_MAX_TERMS, _MAX_WEIGHTS = 2_000_000, 8_000_000
# With fewer terms, many classes lose accuracy. Only the fit holds their weights densely.
_SUFFICIENT_TERMS, _MAX_SPARSE_WEIGHTS = 50_000, 32_000_000
_SAMPLE_SIZE = 2_000  # documents arrive in digest order, so the first are a random sample
# With this many texts per class, further 4-grams cost time and did not improve accuracy.
_LARGE_CLASS_SIZE, _MAX_4_GRAMS = 80, 400
_SUFFICIENT_HELD_OUT_SCORES = 20_000  # further folds would not change the calibration


class MailData(NamedTuple):
    """What the calibration for mail needs, apart from the user's model."""

    sample: MailSample
    starter: StarterFit
    view_sizes: IndexArray
    kinds: IndexArray


class Fit(NamedTuple):
    scorer: Scorer
    targets: IndexArray  # each document's class index
    folds: list[IndexArray]  # the rows that are held out together
    held_out_scores: FloatArray | None  # of the concatenated folds; None if not needed
    mail: MailData | None
    fingerprints: Hashes  # of each document
    term_counts: NDArray[np.int32]  # as in `FitRecord`


def fit_model(
    documents: Iterable[Fields],
    labels: Sequence[str],
    model: str,
    settings: Settings,
    jobs: int,
    runs: Sequence[int] | None = None,
    *,
    needs_spam: bool = False,
) -> Fit | None:
    """Fit the text model named `model` to `documents` and their `labels`, in `jobs` threads.

    `runs` has the training run that assigned each label. By default all are from one run. The
    result is None for a single class, unless the starter corpus provides the spam beside it.
    With `needs_spam`, it also does that beside ham and custom classes.
    """
    text_model, classes = load_text_model(model), tuple(sorted(set(labels)))
    documents, lookahead = tee(documents)
    head = list(zip(islice(lookahead, _SAMPLE_SIZE), map(SPAM.__eq__, labels), strict=False))
    del lookahead  # or `tee` would retain every document
    is_mail = sum(bool(fields.headers or fields.subject) for fields, _ in head) > len(head) / 2
    uses_starter = text_model.uses_starter_corpus and settings.starter_corpus and is_mail
    learned_classes, may_add_spam = classes, uses_starter and (needs_spam or len(classes) == 1)
    if may_add_spam and SPAM not in classes and labels.count(HAM) >= MIN_CLASS_SIZE:
        classes += (SPAM,)
    if len(classes) < 2:
        return None
    uses_starter &= {HAM, SPAM} <= set(classes)
    targets = np.fromiter(map({name: i for i, name in enumerate(classes)}.get, labels), np.intp)

    config = text_model.build_feature_config(settings)
    config = config._replace(trusted_servers=learn_trusted_servers(head))
    if not is_mail and len(labels) >= max(_SAMPLE_SIZE, _LARGE_CLASS_SIZE * len(classes)):
        config = config._replace(max_4_grams=_MAX_4_GRAMS)
    sample = MailSample(labels)
    documents = sample.observe(documents) if is_mail else documents
    history = None
    if is_mail and text_model.uses_starter_corpus and {HAM, SPAM} <= set(classes):
        history = HistoryBuilder(config.trusted_servers)
        documents = history.observe(documents, map(SPAM.__eq__, labels))
    max_terms = compute_max_terms(len(classes), text_model.has_sparse_weights)
    matrix = build_term_matrix(documents, config, max_terms, jobs=jobs)
    folds = _select_folds(targets, len(classes), is_mail)

    if len(learned_classes) == 1:
        result = build_neutral_fit(matrix.vocabulary.size, folds)
    else:
        balanced = (
            balance_missing_views(matrix, targets, sample.lacks_envelope) if is_mail else matrix
        )
        result = text_model.fit(
            LabeledData(learned_classes, balanced, targets, folds), settings, jobs
        )
    if classes != learned_classes:
        result = append_spam_class(result)

    linear = LinearModel.from_blocks([*result.blocks, flag_common_terms(matrix)], result.bias)
    overrides = LabelOverrides.from_labels(matrix.fingerprints, targets, runs)
    if not text_model.overrides_every_label:
        overrides = overrides.select(matrix.fingerprints[result.predictions != targets])
    statistics = compute_statistics(matrix, linear, targets)
    scorer = Scorer(classes, config, statistics, matrix.vocabulary, linear, overrides)
    scorer = scorer._replace(sender_history=history.build() if history else None)
    mail = None
    if uses_starter:
        starter = fit_starter_model(sample, matrix, config)
        mail = MailData(sample, starter, matrix.view_sizes, matrix.kinds)
    fitted = Fit(
        scorer,
        targets,
        folds,
        result.held_out_scores,
        mail,
        matrix.fingerprints,
        count_terms(matrix, targets, len(classes)),
    )
    return fitted._replace(scorer=calibrate_scorer(fitted, settings))


def calibrate_scorer(fitted: Fit, settings: Settings) -> Scorer:
    """Return `fitted`'s scorer, with its calibration for mail and its false-positive budget."""
    scorer, targets, folds, scores, mail, *_ = fitted
    if SPAM not in scorer.classes or scores is None:
        return scorer
    rows, spam_index = np.concatenate(folds), scorer.classes.index(SPAM)
    log_odds = compute_log_odds(scores, np.full_like(rows, spam_index))
    if mail:
        sample, starter, view_sizes, kinds = mail
        inputs = CalibrationInputs.build(
            log_odds, starter.user_scores[rows], view_sizes[rows], kinds[rows]
        )
        calibration = fit_calibration(inputs, rows, sample, starter)
        log_odds, _ = calibration.compute_log_odds(inputs)
        scorer = scorer._replace(calibration=calibration, starter_model=starter.model)
    statistics = scorer.statistics
    if budget := settings.false_positive_budget:
        ham_log_odds = log_odds[targets[rows] != spam_index]
        statistics = statistics._replace(
            spam_threshold=_find_budget_threshold(ham_log_odds, budget)
        )
    if mail:
        threshold = get_spam_threshold(statistics, settings)
        _, scale, _, offset = calibration.cap
        starter_log_odds = scale * starter.ham_scores + offset
        estimate = estimate_rates(log_odds - threshold, rows, sample, starter_log_odds - threshold)
        statistics = statistics._replace(estimate=estimate)
    return scorer._replace(statistics=statistics)


def compute_max_terms(class_count: int, is_sparse: bool = False) -> int:
    lower_limit = min(_SUFFICIENT_TERMS, _MAX_SPARSE_WEIGHTS // class_count) if is_sparse else 0
    return max(min(_MAX_TERMS, _MAX_WEIGHTS // class_count), lower_limit)


def _select_folds(targets: IndexArray, class_count: int, is_mail: bool) -> list[IndexArray]:
    if is_mail:  # `review` needs a score for every message, and two folds give that at least cost
        is_large = len(targets) > _SUFFICIENT_HELD_OUT_SCORES
        return assign_folds(targets, 2 if is_large else FOLD_COUNT)
    score_count = len(targets) * (class_count - 1)
    return assign_folds(targets)[: 1 + _SUFFICIENT_HELD_OUT_SCORES * FOLD_COUNT // score_count]


def _find_budget_threshold(ham_log_odds: FloatArray, budget: float) -> float:
    """Return the log-odds that at most the fraction `budget` of new ham exceeds."""
    # A new message is equally likely to take any of n + 1 ranks among n held-out messages.
    allowed_count = max(int(budget * (len(ham_log_odds) + 1)) - 1, 0)
    return max(float(np.sort(ham_log_odds)[::-1][allowed_count]), 0.0) if len(ham_log_odds) else 0.0
