from .errors import SpamfilterError as SpamfilterError
from .evaluation.results import Evaluation as Evaluation
from .filter import SpamFilter as SpamFilter
from .models.estimators import Beta as Beta
from .models.estimators import estimate_proportion as estimate_proportion
from .models.estimators import gaussian_mle as gaussian_mle
from .models.naive_bayes import BernoulliNB as BernoulliNB
from .models.naive_bayes import ComplementNB as ComplementNB
from .models.naive_bayes import MultinomialNB as MultinomialNB
from .networks.classifier import (
    BayesianNetworkClassifier as BayesianNetworkClassifier,
)
from .networks.files import read_bif as read_bif
from .networks.files import read_observations as read_observations
from .networks.files import write_bif as write_bif
from .networks.learning import Search as Search
from .networks.learning import fit_tables as fit_tables
from .networks.learning import learn_network as learn_network
from .networks.network import BayesianNetwork as BayesianNetwork
from .networks.network import Variable as Variable
from .progress import Observer as Observer
from .scoring.classification import Result as Result
from .scoring.explanation import Explanation as Explanation
from .settings import Settings as Settings
from .settings import load_settings as load_settings
from .sources.document import Columns as Columns
from .spelling.findings import Finding as Finding
from .spelling.lexicon_build.builder import build_lexicon as build_lexicon
from .spelling.speller import Speller as Speller
from .tables.classifiers.aode import AODE as AODE
from .tables.classifiers.mixture import (
    GaussianMixtureClassifier as GaussianMixtureClassifier,
)
from .tables.classifiers.naive_bayes import MixedNB as MixedNB
from .tables.classifiers.selection import AutoClassifier as AutoClassifier
from .tables.classifiers.spode import SPODE as SPODE
from .tables.classifiers.tan import TAN as TAN
from .tables.serialization import load_model as load_model
from .tables.serialization import save_model as save_model
from .tables.table_reader import read_table as read_table
from .text_classifier import TextClassifier as TextClassifier
from .training.runs import TrainingReport as TrainingReport
from .training.status import Status as Status
