import subprocess
import sys

import numpy as np
import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.errors import SettingsError
from spamfilter.features.terms import FeatureConfig
from spamfilter.models.linear import LinearFit
from spamfilter.settings import DEFAULT_MODEL
from spamfilter.training.text_models import TEXT_MODELS, TextModel, load_text_model


class CentroidModel(TextModel):
    """Weights each term by the fraction of a class's documents that contain it."""

    overrides_every_label = True
    no_em_reason = "the centroid model has no EM"

    def build_feature_config(self, settings):
        return FeatureConfig(settings.characters, settings.stemmer)

    def fit(self, data, settings, jobs):
        one_hot = np.eye(len(data.classes))[data.labels]
        centroids = data.matrix.counts.T @ one_hot / one_hot.sum(axis=0)
        return LinearFit([centroids], np.zeros(len(data.classes)), held_out_scores=None)


CENTROID = CentroidModel()


def test_a_registered_model_trains_and_classifies(tmp_path, monkeypatch):
    monkeypatch.setitem(TEXT_MODELS, "centroid", f"{__name__}:CENTROID")
    spamfilter = SpamFilter(tmp_path / "db", Settings())
    spamfilter.train(model="centroid")
    spamfilter.learn(["lunch today", "lunch agenda"], "ham")
    spamfilter.learn(["prize today", "prize cash"], "spam")
    report = spamfilter.learn(["cash agenda"], None)
    assert report.em == {"weight": 0, "reason": CENTROID.no_em_reason}
    results = spamfilter.classify_many(["prize cash today", "lunch"])
    assert [result.score for result in results] == pytest.approx([1.5, -1])


def test_only_the_default_model_overrides_every_label():
    names = [name for name in TEXT_MODELS if load_text_model(name).overrides_every_label]
    assert names == [DEFAULT_MODEL]


def test_an_unknown_model_name_is_rejected():
    with pytest.raises(SettingsError, match="got 'forest'"):
        load_text_model("forest")


def test_the_registry_loads_no_numpy_and_its_models_load_no_sparse_matrices():
    code = """
import sys
from spamfilter.training.text_models import TEXT_MODELS, load_text_model
assert "numpy" not in sys.modules
list(map(load_text_model, TEXT_MODELS))
assert "scipy.sparse" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
