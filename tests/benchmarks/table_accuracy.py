"""Accuracy of the table classifiers beside Weka's, and their speed beside scikit-learn's.

python tests/benchmarks/table_accuracy.py DATA [TABLE...]

DATA/tables/NAME.csv has its class in the last column.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import re
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Timing, measure_medians, print_machine, print_table, require_program
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

from spamfilter import GaussianMixtureClassifier, MixedNB, read_table
from spamfilter.cli.commands.table import MODELS
from spamfilter.evaluation.splits import Split
from spamfilter.tables.dataset import ColumnType
from spamfilter.tables.labeled_table import build_labeled_table
from spamfilter.tables.runner import evaluate_models

JAVA = ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/weka.jar"]
WEKA = {
    "naive-bayes": ("bayes.NaiveBayes", ""),
    "tan": ("bayes.BayesNet", "-D -Q weka.classifiers.bayes.net.search.local.TAN"),
    "aode": (
        "meta.FilteredClassifier",
        "-F weka.filters.supervised.attribute.Discretize -W weka.classifiers.bayes.AODE",
    ),
}
COMPONENTS = 3
EM_STEPS = 30


def load_labeled_table(path):
    raw_table = read_table(path)
    return build_labeled_table(raw_table, list(raw_table.columns)[-1], {}, print)


def make_folds(row_count):
    fold_of_row = np.random.RandomState(0).permutation(row_count) % 10
    return [
        Split(np.flatnonzero(fold_of_row != n), np.flatnonzero(fold_of_row == n)) for n in range(10)
    ]


def format_arff(table):
    """Return the ARFF header and rows of `table`, with the column types that spamfilter infers."""
    values = np.column_stack([table.features.values, table.labels])
    types = [column.type for column in table.features.columns] + [ColumnType.CATEGORICAL]
    header = "@relation table\n"
    for index, (column_type, column) in enumerate(zip(types, values.T, strict=True)):
        states = ",".join(map(str, np.unique(column[~np.isnan(column)])))
        arff_type = "numeric" if column_type is ColumnType.NUMERIC else f"{{{states}}}"
        header += f"@attribute a{index} {arff_type}\n"
    rows = [",".join(map(str, row)).replace("nan", "?") + "\n" for row in values.tolist()]
    return header + "@data\n", np.array(rows)


def measure_weka_accuracies(table):
    header, rows = format_arff(table)
    correct_counts = dict.fromkeys(WEKA, 0)
    with tempfile.TemporaryDirectory() as directory:
        train, test = Path(directory, "train.arff"), Path(directory, "test.arff")
        for split in make_folds(len(rows)):
            train.write_text(header + "".join(rows[split.train]))
            test.write_text(header + "".join(rows[split.test]))
            for model, (name, options) in WEKA.items():
                files = ["-t", train, "-T", test, "-o", "-v"]
                command = [*JAVA, f"weka.classifiers.{name}", *files, *options.split()]
                report = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
                correct_counts[model] += int(
                    re.search(r"Correctly Classified Instances +(\d+)", report)[1]
                )
    return {model: count / len(rows) for model, count in correct_counts.items()}


def measure_spamfilter_accuracies(table):
    results = evaluate_models(table, make_folds(len(table.labels)), MODELS, {}, lambda _: None)
    return {result.model: result.accuracy for result in results}


def print_accuracy(tables):
    with ThreadPoolExecutor(1) as executor:
        weka_results = executor.map(measure_weka_accuracies, tables.values())
        ours = list(map(measure_spamfilter_accuracies, tables.values()))
        weka = list(weka_results)
    rows = []
    for model in MODELS:
        for name, results in ((model, ours), (f"Weka's {model}", weka)):
            if any(model in result for result in results):
                rows.append(
                    [name, *(f"{100 * r[model]:.2f}" if model in r else "" for r in results)]
                )
    regrets = [max(r[model] for model in r if model != "auto") - r["auto"] for r in ours]
    rows.append(["auto, points behind our best", *(f"{100 * regret:.2f}" for regret in regrets)])
    print_table("Tables: accuracy % in ten folds", ["classifier", *tables], rows)


def build_workloads(values, labels):
    """Return (spamfilter, scikit-learn) fit-and-predict functions, with equal EM iterations."""

    def run_reference_mixtures():
        fits = [
            GaussianMixture(COMPONENTS, tol=0, max_iter=EM_STEPS, random_state=0).fit(rows)
            for rows in (values[labels == label] for label in np.unique(labels))
        ]
        scores = np.array([fit.score_samples(values) for fit in fits]).T
        return (scores + np.log(np.bincount(labels))).argmax(axis=1)

    mixture = GaussianMixtureClassifier(COMPONENTS, tolerance=-1, max_iterations=EM_STEPS)
    return {
        "Gaussian naive Bayes": (
            lambda: MixedNB().fit(values, labels).predict(values),
            lambda: GaussianNB().fit(values, labels).predict(values),
        ),
        f"mixtures of {COMPONENTS}": (
            lambda: mixture.fit(values, labels).predict(values),
            run_reference_mixtures,
        ),
    }


def make_timer(function):
    def run_timed():
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        return Timing(time.perf_counter() - wall, time.process_time() - cpu, 0)

    return run_timed


def print_speed(tables):
    warnings.simplefilter("ignore")  # scikit-learn reports that its fixed steps did not converge
    rows = []
    for name, table in tables.items():
        values = np.ascontiguousarray(table.features.values)
        if any(column.categories for column in table.features.columns) or np.isnan(values).any():
            continue
        for model, (run_ours, run_reference) in build_workloads(values, table.labels).items():
            ours, theirs = measure_medians(
                {"spamfilter": make_timer(run_ours), "scikit-learn": make_timer(run_reference)}, 5
            ).values()
            metrics = (1000 * ours.cpu, 1000 * theirs.cpu, theirs.cpu / ours.cpu)
            rows.append([name, model, *(f"{metric:.1f}" for metric in metrics)])
    header = ["table", "model", "spamfilter", "scikit-learn", "times as fast"]
    print_table("Tables: CPU milliseconds to fit and predict", header, rows)


def main(data_directory, *names):
    require_program("weka")
    paths = sorted(Path(data_directory, "tables").glob("*.csv"))
    tables = {
        path.stem: load_labeled_table(path) for path in paths if path.stem in names or not names
    }
    print_machine()
    print_speed(tables)
    print_accuracy(tables)


if __name__ == "__main__":
    main(*sys.argv[1:])
