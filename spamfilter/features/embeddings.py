"""Static embeddings, in which a text's vector is the normalized sum of its tokens' vectors."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.errors import SettingsError
from spamfilter.features.batch import split_body
from spamfilter.features.fields import Fields
from spamfilter.text import describe_extra, replace_surrogates

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

type Vectors = NDArray[np.float32]

MISSING_EXTRA_MESSAGE = f"Embeddings need {describe_extra('embeddings')}."
_FIRST_CJK_CHARACTER = "\u3000"  # from here on, one character can be a word


class StaticEmbeddings(NamedTuple):
    """A pretrained model. Token t has the vector `scales[t] * vectors[t]`."""

    name: str  # on the Hugging Face Hub, or an absolute path
    tokenizer_json: bytes
    vectors: NDArray[np.int8]  # (tokens, dimensions)
    scales: Vectors  # (tokens,); 0 for the unknown token

    def embed_documents(self, documents: Iterable[Fields], characters: int) -> Vectors:
        """Return a unit vector for each of `documents`, or zeros if it has no known token."""
        sums = []
        for fields in documents:
            token_ids = np.array(self._tokenize(_get_text(fields, characters)).ids, np.intp)
            sums.append(self.scales[token_ids] @ self.vectors[token_ids])
        matrix = np.array(sums, np.float32).reshape(-1, self.vectors.shape[1])
        return matrix / _compute_norms(matrix)

    def embed_tokens(self, fields: Fields, characters: int) -> tuple[list[int], Vectors]:
        """Return each token's offset in the text, and its summand of the document's vector.

        The text is the subject, a line break, and the body as the other views read it.
        """
        encoding = self._tokenize(_get_text(fields, characters))
        token_ids = np.array(encoding.ids, np.intp)
        summands = self.scales[token_ids, None] * self.vectors[token_ids]
        # A token may begin with the space before its word, so its last character locates it.
        offsets = [max(start, end - 1) for start, end in encoding.offsets]
        return offsets, summands / _compute_norms(summands.sum(axis=0))

    def measure_coverage(self, documents: Iterable[Fields], characters: int) -> float:
        """Return the fraction of tokens in `documents` that are not unknown or a single letter."""
        is_covered = []
        for text in (_get_text(fields, characters) for fields in documents):
            encoding = self._tokenize(text)
            for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
                if (token := text[start:end].strip()).isalpha():
                    is_letter = len(token) == 1 and token < _FIRST_CJK_CHARACTER
                    is_covered.append(self.scales[token_id] > 0 and not is_letter)
        return float(np.mean(is_covered)) if is_covered else 0.0

    def _tokenize(self, text: str) -> Encoding:
        # `encode_batch` would start threads, which are not safe in a process that forks.
        return _load_tokenizer(self.tokenizer_json).encode(text, add_special_tokens=False)


def _get_text(fields: Fields, characters: int) -> str:
    return replace_surrogates("".join([fields.subject, "\n", *split_body(fields, characters)]))


def _compute_norms(vectors: Vectors) -> Vectors:
    return np.asarray(np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12))


@lru_cache(maxsize=2)
def _load_tokenizer(tokenizer_json: bytes) -> Tokenizer:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise SettingsError(MISSING_EXTRA_MESSAGE) from None
    tokenizer = Tokenizer.from_buffer(tokenizer_json)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
