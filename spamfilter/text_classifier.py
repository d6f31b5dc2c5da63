"""The text classifier of the commands, as an in-memory scikit-learn estimator."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from spamfilter.features.extraction import extract_digests_and_fields, extract_fields
from spamfilter.fileio.paths import PathArgument
from spamfilter.models.base import Classifier
from spamfilter.models.estimator_protocol import Fitted, InvalidInputError
from spamfilter.models.probability import FloatArray
from spamfilter.models.validation import convert_to_vector, encode_classes, flag_missing_values
from spamfilter.progress import Observer
from spamfilter.scoring.explanation import Explanation, explain_documents
from spamfilter.scoring.scorer import Scorer
from spamfilter.settings import DEFAULT_MODEL, Settings
from spamfilter.sources.document import Columns, Document
from spamfilter.sources.memory import convert_to_content, read_contents
from spamfilter.training.embedding_fit import fit_embeddings
from spamfilter.training.embedding_loader import load_embeddings
from spamfilter.training.fit import fit_model
from spamfilter.training.semisupervised import fit_unlabeled
from spamfilter.training.voting import find_majority_labels

_DEFAULTS = Settings()
_SETTING_NAMES = ("characters", "stemmer", "alpha", "prior", "em", "starter_corpus")


class TextClassifier(Classifier):
    """Fits the text model `model` in `jobs` threads, as `train` does, but without a database.

    A document is a text (str) or a mail message (bytes). `text_columns` names the columns of a
    data frame, which by default are selected as in a file. `embeddings` is as for `train`. The
    other parameters are the settings of those names; config.toml is not read.
    """

    scorer = Fitted[Scorer]()
    _input_tags: ClassVar = {"two_d_array": False, "string": True, "allow_nan": True}

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        text_columns: str | Sequence[str] = (),
        embeddings: PathArgument | None = None,
        characters: int = _DEFAULTS.characters,
        stemmer: str = _DEFAULTS.stemmer,
        alpha: float = _DEFAULTS.alpha,
        prior: str = _DEFAULTS.prior,
        em: str = _DEFAULTS.em,
        starter_corpus: bool = _DEFAULTS.starter_corpus,
        jobs: int = 1,
    ) -> None:
        self.model, self.text_columns, self.jobs = model, text_columns, jobs
        self.characters, self.stemmer, self.starter_corpus = characters, stemmer, starter_corpus
        self.alpha, self.prior, self.em, self.embeddings = alpha, prior, em, embeddings

    def fit(self, documents: Any, y: ArrayLike) -> Self:
        """Fit to `documents` and their classes `y`. EM learns from those whose class is missing."""
        settings, names = self._build_settings(), self.text_columns
        columns = Columns((names,) if isinstance(names, str) else tuple(names))
        contents, columns = _read_documents(documents, columns)
        labels = convert_to_vector(y, len(contents))
        is_labeled = ~flag_missing_values(labels)
        known = labels[is_labeled]
        # Integers beside None are objects, which scikit-learn's metrics reject.
        if known.dtype.kind == "O" and not any(isinstance(label, str) for label in known):
            known = np.array(known.tolist())
        classes, indices = encode_classes(known, len(known))

        extracted = extract_digests_and_fields(contents)
        fields = {digest: item for digest, item in extracted if not item.is_empty}
        digests = (digest for digest, _ in compress(extracted, is_labeled))
        votes = [vote for vote in zip(digests, indices.tolist(), strict=True) if vote[0] in fields]
        # In the order of the digests, the fit does not depend on the order of the rows.
        targets = dict(sorted(find_majority_labels(votes).items()))
        if (class_count := len(set(targets.values()))) < 2:
            raise InvalidInputError(f"fit needs distinct texts in 2 classes; got {class_count}.")
        class_names = [str(classes[index]) for index in targets.values()]
        fit = fit_model(
            map(fields.__getitem__, targets), class_names, self.model, settings, self.jobs
        )
        assert fit  # there are two classes
        if unlabeled := sorted(fields.keys() - dict(votes).keys()):
            corpus = map(fields.__getitem__, [*targets, *unlabeled])
            fit, _ = fit_unlabeled(fit, corpus, self.model, settings, self.jobs, Observer())
        scorer = fit.scorer
        if self.embeddings and (embeddings := load_embeddings(os.fspath(self.embeddings))):
            labeled, others = (map(fields.__getitem__, part) for part in (targets, unlabeled))
            scorer, _ = fit_embeddings(fit, embeddings, labeled, others, self.model, settings)
        self.scorer, self.classes, self.text_columns_ = scorer, classes, columns.text
        return self

    def joint_log_likelihood(self, documents: Any, /) -> FloatArray:
        """Return the (documents, classes) log probabilities, up to a constant in each row."""
        self._check_fitted()
        contents, _ = _read_documents(documents, Columns(self.text_columns_))
        indices = {str(label): index for index, label in enumerate(self.classes)}
        # A class has no weights if all its texts were empty or outvoted.
        scores = np.full((len(contents), len(self.classes)), -np.inf)
        logits = self.scorer.score_documents(extract_fields(contents)).logits
        scores[:, [indices[name] for name in self.scorer.classes]] = logits
        return scores

    def explain(self, document: bytes | str) -> Explanation:
        """Return the terms that decide the class of `document`."""
        self._check_fitted()
        documents = [Document(convert_to_content(document))]
        return explain_documents(self.scorer, self._build_settings(), documents)[0]

    def _build_settings(self) -> Settings:
        values = {name: getattr(self, name) for name in _SETTING_NAMES}
        # A parameter grid is often a numpy array.
        return Settings(
            **{k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        )


def _read_documents(documents: Any, columns: Columns) -> tuple[list[bytes | str], Columns]:
    """Return the content of each of `documents`, and the columns that were read."""
    if isinstance(documents, str | bytes) or hasattr(documents, "nnz"):
        kind = type(documents).__name__
        raise InvalidInputError(f"documents must be a sequence of raw texts; got {kind}.")
    chunks = list(read_contents(documents, columns, partial(warnings.warn, stacklevel=2)))
    contents = [document.content for chunk in chunks for document in chunk.read()]
    return contents, (chunks and chunks[0].columns) or columns
