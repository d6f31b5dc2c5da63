import pytest

from spamfilter import AutoClassifier, GaussianMixtureClassifier, SpamfilterError, save_model
from spamfilter.tables.registry import CLASSIFIERS

CLASSIFIER_TYPES = [*CLASSIFIERS.values(), AutoClassifier]
PREDICTION_METHODS = ["predict", "predict_proba", "predict_log_proba", "joint_log_likelihood"]


@pytest.mark.parametrize("method", PREDICTION_METHODS)
@pytest.mark.parametrize("classifier_type", CLASSIFIER_TYPES)
def test_predicting_before_fit_raises_a_spamfilter_error(classifier_type, method):
    with pytest.raises(SpamfilterError, match=f"{classifier_type.__name__} is not fitted"):
        getattr(classifier_type(), method)([[1.0]])


@pytest.mark.parametrize("classifier_type", CLASSIFIER_TYPES)
def test_saving_before_fit_raises_a_spamfilter_error(classifier_type, tmp_path):
    with pytest.raises(SpamfilterError, match="not fitted"):
        save_model(classifier_type(), tmp_path / "model.json")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("classifier_type", "rows"),
    [(GaussianMixtureClassifier, [["x"], ["y"]]), (AutoClassifier, [["x"]])],
)
def test_classifier_is_unfitted_after_a_failed_fit(classifier_type, rows):
    model = classifier_type()
    with pytest.raises(SpamfilterError):
        model.fit(rows, ["a", "b"][: len(rows)])
    with pytest.raises(SpamfilterError, match="not fitted"):
        model.predict(rows)
