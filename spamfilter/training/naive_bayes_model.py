"""The textbook naive Bayes variants as text models."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from spamfilter.features.terms import FeatureConfig
from spamfilter.labels import SPAM
from spamfilter.models import naive_bayes
from spamfilter.models.linear import LinearFit, LinearModel
from spamfilter.models.naive_bayes_em import FitWithWeight, fit_em, run_m_step, select_weight
from spamfilter.models.probability import IndexArray
from spamfilter.settings import Settings
from spamfilter.training.text_models import EMFit, LabeledData, TextModel

if TYPE_CHECKING:
    from spamfilter.training.semisupervised import EMData


@dataclass
class NaiveBayesModel(TextModel):
    variant: type[naive_bayes.NaiveBayes]
    use_counts: bool
    no_em_reason: str | None = None
    overrides_every_label = False  # so correct predictions keep the textbook's probabilities

    def build_feature_config(self, settings: Settings) -> FeatureConfig:
        return FeatureConfig(settings.characters, settings.stemmer, use_counts=self.use_counts)

    def fit(self, data: LabeledData, settings: Settings, jobs: int) -> LinearFit:
        counts, held_out_scores = data.matrix.counts, None
        if settings.false_positive_budget and SPAM in data.classes:
            fold_scores, model = [], self._create_classifier(settings)
            for rows in data.folds:
                one_hot = np.eye(len(data.classes))[data.labels]
                one_hot[rows] = 0
                model.fit_counts(*model.count_terms(counts, one_hot))
                fold_scores.append(model.joint_log_likelihood(counts[rows]))
            held_out_scores = np.vstack(fold_scores)
        model = self._create_classifier(settings).fit(counts, data.labels)
        return LinearFit([model.weights], model.bias, held_out_scores, model.predict(counts))

    def fit_unlabeled(self, data: EMData, settings: Settings, jobs: int) -> EMFit:
        classifier, one_hot = self._create_classifier(settings), data.one_hot
        assert isinstance(classifier, naive_bayes.GenerativeNB)

        def prepare_fit(rows: IndexArray) -> FitWithWeight:
            labeled, labels = data.labeled[rows], one_hot[rows].astype(float)
            if settings.em == "textbook":
                inputs = classifier, labeled, labels, data.unlabeled
                return lambda weight: fit_em(*inputs, weight, observe=data.observe).state[0]
            posteriors = data.em.compute_posteriors(data.em.fit(rows, one_hot[rows], data.observe))
            counts = classifier.count_terms(data.unlabeled, posteriors)
            return partial(run_m_step, classifier, classifier.count_terms(labeled, labels), counts)

        folds = data.supervised.folds
        weight, is_validated, scores = select_weight(prepare_fit, data.labeled, one_hot, folds)
        model = prepare_fit(np.arange(len(one_hot)))(weight)
        em_table, bias, _ = LinearModel.from_blocks([model.weights], model.bias)
        table = data.allocate_table(em_table.shape[1], np.float64)
        table[data.term_ids, :-1] = em_table[:-1]
        return EMFit(LinearModel(table, bias), scores, weight, is_validated)

    def _create_classifier(self, settings: Settings) -> naive_bayes.NaiveBayes:
        return self.variant(settings.alpha, fit_prior=settings.prior == "fitted")


MULTINOMIAL = NaiveBayesModel(naive_bayes.MultinomialNB, use_counts=True)
BERNOULLI = NaiveBayesModel(naive_bayes.BernoulliNB, use_counts=False)
_NO_LIKELIHOOD = "complement naive Bayes has no likelihood for EM to raise"
COMPLEMENT = NaiveBayesModel(naive_bayes.ComplementNB, use_counts=True, no_em_reason=_NO_LIKELIHOOD)
