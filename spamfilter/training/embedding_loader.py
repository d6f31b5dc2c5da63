"""Loads a model2vec model from a directory or the Hugging Face Hub, and quantizes it."""

import os
import re
from importlib.util import find_spec

import numpy as np

from spamfilter.errors import SettingsError, SourceError
from spamfilter.features.embeddings import MISSING_EXTRA_MESSAGE, StaticEmbeddings

NO_EMBEDDINGS = "none"
_HUB_NAME = re.compile(r"(\w[\w.-]*)/[\w.-]+")
_EXAMPLE = "minishlab/potion-base-8M"


def load_embeddings(name: str, *, allow_download: bool = True) -> StaticEmbeddings | None:
    """Return the model `name`, or None for "none". Only an uncached hub model is downloaded."""
    if name.lower() == NO_EMBEDDINGS:
        return None
    if os.path.isdir(directory := os.path.expanduser(name)):
        name = os.path.abspath(directory)
    elif not (match := _HUB_NAME.fullmatch(name)) or os.path.exists(match[1]):
        # A mistyped path must not be sent to the hub.
        raise SettingsError(
            f"embeddings must be a directory, a hub name such as {_EXAMPLE}, or "
            f"{NO_EMBEDDINGS}; got {name!r}."
        )
    if not find_spec("model2vec"):
        raise SettingsError(MISSING_EXTRA_MESSAGE)
    from model2vec import StaticModel

    try:
        location = name if allow_download or os.path.isabs(name) else _find_cached_directory(name)
        model = StaticModel.from_pretrained(location, force_download=False)
    except Exception as error:  # the hub client, safetensors and tokenizers share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise SourceError(f"{name} cannot be loaded as a model2vec model: {cause}.") from None
    vectors = model.embedding.astype(np.float32)
    steps = np.abs(vectors).max(axis=1).clip(min=1e-12) / 127
    quantized = np.rint(vectors / steps[:, None]).astype(np.int8)
    if model.token_mapping is not None:
        quantized, steps = quantized[model.token_mapping], steps[model.token_mapping]
    scales = (steps if model.weights is None else steps * model.weights).astype(np.float32)
    if model.unk_token_id is not None:
        scales[model.unk_token_id] = 0
    return StaticEmbeddings(name, model.tokenizer.to_str().encode(), quantized, scales)


def _find_cached_directory(name: str) -> str:
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(path := try_to_load_from_cache(name, "model.safetensors"), str):
        raise FileNotFoundError("it is not in the Hugging Face cache")
    return os.path.dirname(path)
