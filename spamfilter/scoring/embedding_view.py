"""The part of a score that comes from static embeddings. It is linear in the tokens' vectors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spamfilter.features.fields import Fields
from spamfilter.models.probability import FloatArray

if TYPE_CHECKING:
    from spamfilter.features.embeddings import StaticEmbeddings


class EmbeddingView(NamedTuple):
    embeddings: StaticEmbeddings
    weights: FloatArray  # (dimensions, classes), relative to the first class

    def compute_logits(self, documents: Sequence[Fields], characters: int) -> FloatArray:
        """Return the (documents, classes) scores, which add to those of the terms."""
        vectors = self.embeddings.embed_documents(documents, characters)
        # In double precision, a score does not depend on the size of its batch.
        return np.asarray(vectors @ self.weights.astype(float))

    def compute_evidence(self, document: Fields, characters: int) -> tuple[list[int], FloatArray]:
        """Return the offsets of the tokens of `document`, and their (tokens, classes) scores."""
        offsets, summands = self.embeddings.embed_tokens(document, characters)
        return offsets, summands @ self.weights.astype(float)
