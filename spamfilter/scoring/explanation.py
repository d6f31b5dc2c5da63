"""Attributes a score to words and headers. The model is linear, so the attribution is exact."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.features.batch import OPENING, REMAINDER, SEGMENT_FIELDS, SUBJECT
from spamfilter.features.extraction import extract_fields
from spamfilter.features.extractors import Symbols
from spamfilter.features.fields import Fields
from spamfilter.features.mail.gtube import has_gtube
from spamfilter.features.terms import HASH_BITS, extract_occurrences, extract_terms
from spamfilter.features.tokenizer import Hashes
from spamfilter.features.views import VIEWS
from spamfilter.labels import SPAM
from spamfilter.models.probability import FloatArray
from spamfilter.scoring.classification import Result, build_results
from spamfilter.scoring.digest_overrides import resolve_digest_overrides
from spamfilter.scoring.excerpts import Excerpt, score_with_excerpts
from spamfilter.scoring.overlay import NO_OVERRIDE
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import Settings
from spamfilter.sources.document import Document

_CAP_DESCRIPTION = "legitimate mail of a kind that is not learned can look like this"
_EXCERPT_DESCRIPTION = "only the most suspicious excerpt of the body was scored"


class Contribution(NamedTuple):
    # The name of a field, a header or a view of symbols. "you" is a label override, and "sender" in
    # the first contribution is sender evidence.
    where: str
    text: str  # a word (including its 4-grams and its embedding), a pair of words or a symbol
    weight: float


class Passage(NamedTuple):
    """A field as it was tokenized, with (start, end, weight) for each of its words."""

    field: str
    text: str
    weighted_spans: list[tuple[int, int, float]]


class Explanation(NamedTuple):
    """`baseline` and the weights of `contributions` add up to `result.score`."""

    result: Result
    toward: str  # the class that a positive weight favors
    against: str  # the class that a negative weight favors
    baseline: float  # the log-odds before any term, less the effect of any further classes
    contributions: list[Contribution]  # by descending absolute weight
    passages: list[Passage]


def explain_documents(
    scorer: Scorer, settings: Settings, documents: Sequence[Document]
) -> list[Explanation]:
    """Classify `documents` with `scorer` and `settings`, and explain each result."""
    extracted = extract_fields([document.content for document in documents])
    scorer = resolve_digest_overrides(scorer, documents, extracted)
    scores, excerpts = score_with_excerpts(scorer, extracted)
    results = build_results(scorer, settings, documents, extracted, scores)
    return [
        _explain_result(scorer, excerpts.get(row, Excerpt(fields, 0)), result)
        for row, (fields, result) in enumerate(zip(extracted, results, strict=True))
    ]


def _explain_result(scorer: Scorer, excerpt: Excerpt, result: Result) -> Explanation:
    fields, penalty = excerpt
    terms, classes = extract_terms([fields], scorer.feature_config), scorer.classes
    evidence = scorer.compute_term_evidence(terms)
    scores = scorer.score_terms([terms])
    (logits,), (override,) = scores.model_logits, scores.override_labels
    toward = classes.index(SPAM if SPAM in classes else result.label)
    against = next(int(index) for index in np.argsort(-logits) if index != toward)
    offsets, embedding_evidence = scorer.compute_embedding_evidence(fields)
    evidence = np.vstack([evidence, embedding_evidence])
    weights = evidence[:, toward] - evidence[:, against]
    other_logit = np.logaddexp.reduce(np.delete(logits, toward))
    baseline = float(logits[toward] - other_logit - weights.sum())
    contributions, passages = _attribute_weights(scorer, fields, terms.terms, offsets, weights)
    if reduction := float(scores.cap_reductions[0]):
        contributions.insert(0, Contribution("caution", _CAP_DESCRIPTION, -reduction))
        baseline += reduction
    if penalty:
        contributions.insert(0, Contribution("caution", _EXCERPT_DESCRIPTION, -penalty))
    residual = float(result.score - baseline - weights.sum()) + reduction + penalty
    if SPAM in classes and has_gtube(fields):
        contributions.insert(0, Contribution("test", "the GTUBE string is always spam", residual))
    elif result.sender_evidence:
        weight = residual if abs(residual) > 1e-3 else 0.0
        contributions.insert(0, Contribution("sender", result.sender_evidence, weight))
    elif override != NO_OVERRIDE and abs(residual) > 1e-3:
        contributions.insert(0, Contribution("you", f"labelled it {classes[override]}", residual))
    return Explanation(result, classes[toward], classes[against], baseline, contributions, passages)


def _attribute_weights(
    scorer: Scorer,
    fields: Fields,
    sorted_terms: Hashes,
    embedding_offsets: list[int],
    all_weights: FloatArray,
) -> tuple[list[Contribution], list[Passage]]:
    """Divide the weight of each of `sorted_terms` equally among its occurrences in `fields`.

    `all_weights` has those of the terms, and then those of the tokens at `embedding_offsets`.
    """
    term_weights, embedding_weights = np.split(all_weights, [len(sorted_terms)])
    batch, occurrences = extract_occurrences([fields], scorer.feature_config)
    tokens, groups = batch.tokens, list(occurrences)
    _, counts = np.unique(np.concatenate([terms for terms, _ in groups]), return_counts=True)
    occurrence_weights = term_weights / counts
    spans = tokens.locate_spans(tokens.starts, tokens.ends)
    token_weights = [0.0] * len(spans)
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    for terms, group in groups:
        weights = occurrence_weights[sorted_terms.searchsorted(terms)].tolist()
        if isinstance(group, Symbols):
            for term, name, weight in zip(terms.tolist(), group.names, weights, strict=True):
                totals[VIEWS[term >> HASH_BITS].name, name] += weight
            continue
        starts, ends = group.get_bounds()
        # A subword belongs to the token at or after its second byte.
        first_tokens = tokens.ends.searchsorted(starts + group.is_subword, "right")
        last_tokens = first_tokens if group.is_subword else tokens.ends.searchsorted(ends)
        token_pairs = zip(first_tokens.tolist(), last_tokens.tolist(), strict=True)
        for (first, last), weight in zip(token_pairs, weights, strict=True):
            segment, start, _ = spans[first]
            text, where = tokens.texts[segment], SEGMENT_FIELDS[segment]
            if where == "headers":
                where = text[text.rfind("\n", 0, start) + 1 :].partition(":")[0]
            totals[where, tokens.get_spelling(segment, start, spans[last][2])] += weight
            token_weights[first] += weight / 2
            token_weights[last] += weight / 2
    for offset, weight in zip(embedding_offsets, embedding_weights.tolist(), strict=True):
        segment, start = _locate_offset(tokens.texts, offset)
        index = bisect_left(spans, (segment, start + 1)) - 1
        span = segment, start, start + 1  # a punctuation mark is in no word
        if index >= 0 and spans[index][0] == segment and start < spans[index][2]:
            span = spans[index]
            token_weights[index] += weight
        totals[SEGMENT_FIELDS[segment], tokens.get_spelling(*span)] += weight
    contributions = [Contribution(*key, weight) for key, weight in totals.items() if weight]
    contributions.sort(key=lambda contribution: -abs(contribution.weight))
    return contributions, _build_passages(tokens.texts, spans, token_weights)


def _locate_offset(segments: Sequence[str], offset: int) -> tuple[int, int]:
    """Convert an `offset` of `StaticEmbeddings.embed_tokens` to a segment and an index in it."""
    for segment, length in (SUBJECT, len(segments[SUBJECT]) + 1), (OPENING, len(segments[OPENING])):
        if offset < length:
            return segment, offset
        offset -= length
    return REMAINDER, offset


def _build_passages(
    segments: Sequence[str], spans: list[tuple[int, int, int]], weights: list[float]
) -> list[Passage]:
    """Join the `segments` of each field, shifting the `spans` of their tokens accordingly."""
    texts, offsets = dict.fromkeys(SEGMENT_FIELDS, ""), []
    for field, text in zip(SEGMENT_FIELDS, segments, strict=True):
        offsets.append(len(texts[field]))
        texts[field] += text
    passages = {field: Passage(field, text, []) for field, text in texts.items()}
    for (segment, start, end), weight in zip(spans, weights, strict=True):
        span = start + offsets[segment], end + offsets[segment], weight
        passages[SEGMENT_FIELDS[segment]].weighted_spans.append(span)
    return [passage for passage in passages.values() if passage.text.strip()]
