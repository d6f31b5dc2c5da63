"""The registry of text models. The command line imports it, so it must not load numpy."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from spamfilter.errors import SettingsError
from spamfilter.settings import Settings

if TYPE_CHECKING:
    from spamfilter.features.matrix import TermMatrix
    from spamfilter.features.terms import FeatureConfig
    from spamfilter.models.linear import LinearFit, LinearModel
    from spamfilter.models.probability import FloatArray, IndexArray
    from spamfilter.training.semisupervised import EMData

TEXT_MODELS = {
    "fused": "spamfilter.training.fused_model:FUSED",
    "multinomial": "spamfilter.training.naive_bayes_model:MULTINOMIAL",
    "bernoulli": "spamfilter.training.naive_bayes_model:BERNOULLI",
    "complement": "spamfilter.training.naive_bayes_model:COMPLEMENT",
}


class LabeledData(NamedTuple):
    classes: tuple[str, ...]
    matrix: TermMatrix
    labels: IndexArray  # indices into `classes`
    folds: list[IndexArray]  # the rows that are held out together


class EMFit(NamedTuple):
    model: LinearModel  # over `EMData.vocabulary`
    held_out_scores: FloatArray
    weight: float  # of the unlabeled documents, from 0 to 1
    is_validated: bool  # whether held-out labels selected `weight`


class TextModel(Protocol):
    overrides_every_label: bool  # if False, only misclassified documents get a label override
    uses_starter_corpus: bool = False  # if True, it is calibrated for mail; `fit` must hold out
    uses_embeddings: bool = False  # if True, `fit` must hold out
    has_sparse_weights: bool = False  # with many classes; if True, it keeps more terms
    no_em_reason: str | None = None  # why unlabeled documents are ignored, if they are

    def build_feature_config(self, settings: Settings) -> FeatureConfig:
        """Return the features to extract under `settings`."""

    def fit(self, data: LabeledData, settings: Settings, jobs: int) -> LinearFit:
        """Fit to `data` in `jobs` threads. A false-positive budget requires held-out scores."""

    def fit_unlabeled(self, data: EMData, settings: Settings, jobs: int) -> EMFit:
        """Refit with the unlabeled documents in `data`. Not called if `no_em_reason` is set."""


def load_text_model(name: str) -> TextModel:
    """Import and return the model that is registered as `name`."""
    if name not in TEXT_MODELS:
        raise SettingsError(f"model must be one of {', '.join(TEXT_MODELS)}; got {name!r}.")
    return cast(TextModel, resolve_name(TEXT_MODELS[name]))
