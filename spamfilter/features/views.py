"""The registry of feature views. A view is a group of terms that the models weight together."""

from functools import partial
from typing import NamedTuple

from spamfilter.features import extractors
from spamfilter.features import structure_extractors as structure


class View(NamedTuple):
    name: str
    extractor: extractors.Extractor
    em_scale: float  # the weight of its terms in semi-supervised EM
    version: int = 1  # the feature version that introduced it; older models do not use it
    is_text: bool = False  # whether its terms count toward a document's length and familiarity


# Stored terms contain their view's index: append only, with a version above all released ones.
VIEWS = [
    View("headers", partial(extractors.extract_words, "headers"), 1),
    View("subject", partial(extractors.extract_words, "subject"), 0.5, is_text=True),
    View("body", partial(extractors.extract_words, "body"), 1, is_text=True),
    View("markup", extractors.extract_markup_terms, 0.5),
    View("header pairs", partial(extractors.extract_pairs, "headers"), 0.7),
    View("subject pairs", partial(extractors.extract_pairs, "subject"), 0.5),
    View("body pairs", partial(extractors.extract_pairs, "body"), 0.7),
    View("4-grams", extractors.extract_4_grams, 0.7),
    View("sender name", partial(structure.extract_structure, "sender"), 0.5, version=2),
    View("domains", partial(structure.extract_structure, "domain"), 0.5, version=2),
    View("alignment", partial(structure.extract_structure, "alignment"), 0.5, version=2),
    View("form", structure.extract_form, 0.5, version=2),
    View("header names", partial(structure.extract_structure, "header"), 0.5, version=2),
    View("anomaly", partial(structure.extract_structure, "anomaly"), 0.5, version=2),
    View("authentication", structure.extract_authentication, 0.5, version=2),
    View("kind", structure.extract_kind, 0.5, version=2),
]
FEATURE_VERSION = max(view.version for view in VIEWS)
TEXT_VIEWS = [index for index, view in enumerate(VIEWS) if view.is_text]


def get_view_indices(*names: str) -> list[int]:
    return [index for index, view in enumerate(VIEWS) if view.name in names]
