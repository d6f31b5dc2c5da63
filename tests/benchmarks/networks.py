"""Structure learning and inference compared with pgmpy and pyAgrum.

Usage: python networks.py DATA, where DATA holds networks/*.bif. Times are CPU time in this
process, from data or a network already in memory, except in the row for the whole command.
"""

import logging
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does; idle threads spin

import numpy as np
import pandas as pd
import pyagrum as gum
from harness import SPAMFILTER, print_machine, print_table, time_commands
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

from spamfilter import Search, learn_network, read_bif
from spamfilter.networks.errors import ConvergenceError
from spamfilter.networks.observations import Observations

LEARNING_NETWORKS = ("alarm", "insurance", "hepar2")
ROW_COUNT = 20_000
SEEDS = (0, 1, 2)
QUERY_COUNT = 100
GIBBS_QUERY_COUNT = 8
EVIDENCE_COUNT = 3
PEER_GIBBS_SAMPLES = 3000
PGMPY_MAX_VARIABLES = 40  # beyond this, its search alone takes a minute or so


def time_call(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def compute_hamming_distance(actual, expected):
    """Return the structural Hamming distance: the count of extra, absent or reversed edges."""
    return len({frozenset(edge) for edge in set(actual) ^ set(expected)})


def compute_essential_graph(edges):
    """Return the equivalence class, by Meek's rules. A reversible edge is listed both ways."""
    edges = set(edges)
    linked = edges | {edge[::-1] for edge in edges}
    fixed = {
        (a, c) for a, c in edges for b, d in edges if c == d and a != b and (a, b) not in linked
    }

    def is_compelled(a, b):
        into_b = [x for x, child in fixed if child == b]
        adjacent = [x for x in into_b if (a, x) in linked]
        return (
            any(child == a and (x, b) not in linked for x, child in fixed)
            or any((a, x) in fixed for x in into_b)
            or any(x != y and (x, y) not in linked for x in adjacent for y in adjacent)
        )

    while compelled := {edge for edge in edges - fixed if is_compelled(*edge)}:
        fixed |= compelled
    return edges | {edge[::-1] for edge in edges - fixed}


def make_spamfilter_learner(search):
    def prepare(frame):
        data = Observations.from_data(frame)
        return lambda: learn_network(data, search).network.edges

    return prepare


def make_pyagrum_learner(method):
    def prepare(frame):
        learner = gum.BNLearner(frame)
        learner.setNumberOfThreads(1)  # more threads cost it more CPU time
        getattr(learner, method)()
        if method == "useGreedyHillClimbing":
            learner.useScoreBIC()
        name = learner.nameFromId
        return lambda: [(name(a), name(b)) for a, b in learner.learnDAG().arcs()]

    return prepare


def prepare_pgmpy(frame):
    search = HillClimbSearch("bic-d", return_type="dag", show_progress=False)
    frame = frame.astype("category")
    return lambda: list(search.fit(frame).causal_graph_.edges())


def sample_shuffled_frame(network, seed):
    """Shuffle the columns: a BIF file lists parents first, which would leak edge directions."""
    frame = pd.DataFrame(network.sample(ROW_COUNT, seed).columns())
    return frame[np.random.default_rng(seed).permutation(frame.columns)]


def benchmark_learning(networks):
    frames = {
        name: [sample_shuffled_frame(networks[name], seed) for seed in SEEDS] for name in networks
    }
    learners = {
        "spamfilter, default": (make_spamfilter_learner(Search()), len(SEEDS)),
        "spamfilter, order search, BIC": (make_spamfilter_learner(Search(score="bic")), len(SEEDS)),
        "spamfilter, hill climbing, BIC": (
            make_spamfilter_learner(Search("greedy", "bic")),
            len(SEEDS),
        ),
        "pyAgrum, hill climbing, BIC": (make_pyagrum_learner("useGreedyHillClimbing"), len(SEEDS)),
        "pyAgrum, MIIC": (make_pyagrum_learner("useMIIC"), 1),
        "pgmpy, hill climbing, BIC": (prepare_pgmpy, 1),
    }
    rows = []
    for learner, (prepare, samples) in learners.items():
        for name, network in networks.items():
            if prepare is prepare_pgmpy and len(network.names) > PGMPY_MAX_VARIABLES:
                continue
            actual, seconds = zip(
                *(time_call(prepare(f)) for f in frames[name][:samples]), strict=True
            )
            graphs = [compute_hamming_distance(edges, network.edges) for edges in actual]
            classes = [
                compute_hamming_distance(
                    compute_essential_graph(edges), compute_essential_graph(network.edges)
                )
                for edges in actual
            ]
            distances = (", ".join(map(str, values)) for values in (graphs, classes))
            rows.append([name, learner, f"{median(seconds):.2f}", *distances])
    with tempfile.TemporaryDirectory() as directory:
        for name in networks:
            frames[name][0].to_csv(table := Path(directory, "rows.csv"), index=False)
            timing = time_commands(
                [SPAMFILTER, "network", "learn", table, "-o", Path(directory, "out.bif")]
            )
            rows.append([name, "`spamfilter network learn`, whole", f"{timing.cpu:.2f}", "", ""])
    print_table(
        f"Structure from {ROW_COUNT:,} rows, with the distance (SHD) for each sample",
        ["network", "learner", "CPU-s", "SHD of graphs", "SHD of equivalence classes"],
        sorted(rows, key=lambda row: row[0]),
    )


def generate_queries(network, count):
    """Yield targets and evidence. The evidence comes from a sampled row, so it is possible."""
    rng, columns = np.random.default_rng(0), network.sample(count, 0).columns()
    for row in range(count):
        target, *observed = rng.permutation(network.names)[: EVIDENCE_COUNT + 1].tolist()
        yield target, {name: columns[name][row] for name in observed}


def run_pyagrum_query(engine, target, evidence, targets=None):
    engine.setEvidence(evidence)
    engine.setTargets(targets or {target})
    engine.makeInference()
    return engine.posterior(target).toarray()


def benchmark_exact_queries(path):
    network, peer = read_bif(path), gum.loadBN(str(path))
    engine = VariableElimination(BIFReader(str(path)).get_model())
    implementations = [
        lambda target, evidence: list(network.query(target, evidence).values()),
        lambda target, evidence: engine.query([target], evidence, show_progress=False).values,
        lambda target, evidence: run_pyagrum_query(gum.VariableElimination(peer), target, evidence),
    ]
    runs = [
        [time_call(run, *query) for run in implementations]
        for query in generate_queries(network, QUERY_COUNT)
    ]
    error = max(abs(actual[0] - expected[0]).max() for actual, expected, _ in runs)
    times = np.mean([[seconds for _, seconds in run] for run in runs], axis=0) * 1000
    return [path.stem, *(f"{ms:.2f}" for ms in times), f"{times[1] / times[0]:.1f}", f"{error:.0e}"]


def make_pyagrum_sampler(peer):
    engine = gum.GibbsSampling(peer)
    engine.setEpsilon(1e-30)
    engine.setMinEpsilonRate(1e-30)
    engine.setMaxIter(PEER_GIBBS_SAMPLES)
    return engine


def benchmark_gibbs(path):
    """pyAgrum resamples half of the variables per sample; spamfilter, all relevant ones."""
    network, peer = read_bif(path), gum.loadBN(str(path))
    spamfilter_runs, peer_runs, failure_count = [], [], 0  # of (samples, seconds, error)
    for target, evidence in generate_queries(network, GIBBS_QUERY_COUNT):
        expected = np.array(list(network.query(target, evidence).values()))
        try:
            actual, seconds = time_call(network.gibbs, target, evidence)
            error = abs(list(actual.probabilities.values()) - expected).max()
            spamfilter_runs.append(
                (actual.convergence.samples + actual.convergence.discarded, seconds, error)
            )
        except ConvergenceError:
            failure_count += 1
        try:
            posterior, seconds = time_call(
                run_pyagrum_query, engine := make_pyagrum_sampler(peer), target, evidence
            )
        except gum.NotFound:  # its pruning fails on some queries; it can only sample everything
            engine = make_pyagrum_sampler(peer)
            posterior, seconds = time_call(
                run_pyagrum_query, engine, target, evidence, peer.names()
            )
        peer_runs.append(
            (engine.nbrIterations() + engine.burnIn(), seconds, abs(posterior - expected).max())
        )
    rates = [np.divide(*np.sum(runs, axis=0)[:2]) for runs in (spamfilter_runs, peer_runs)]
    return [
        path.stem,
        *(f"{rate:,.0f}" for rate in rates),
        f"{rates[0] / rates[1]:.0f}",
        *(f"{np.max(runs, axis=0)[2]:.4f}" for runs in (spamfilter_runs, peer_runs)),
        f"{np.mean(spamfilter_runs, axis=0)[1]:.2f}",
        f"{failure_count} of {GIBBS_QUERY_COUNT}",
    ]


def main(data_directory):
    paths = sorted(Path(data_directory, "networks").glob("*.bif"))
    if not paths:
        sys.exit(f"{data_directory} holds no networks/*.bif.")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    gum.setNumberOfThreads(1)
    print_machine()
    for path in (path for path in paths if path.stem == "asia"):
        network, query = read_bif(path), ("lung", {"xray": "yes", "dysp": "yes"})
        posteriors = network.query(*query), network.gibbs(*query).probabilities
        row = ["0.6212528", *(f"{posterior['yes']:.7f}" for posterior in posteriors)]
        print_table("asia: P(lung given xray, dysp)", ["known", "exact", "Gibbs"], [row])
    print_table(
        f"Exact queries: mean CPU-ms of {QUERY_COUNT}, each with {EVIDENCE_COUNT} variables given",
        ["network", "spamfilter", "pgmpy", "pyAgrum", "× pgmpy", "largest difference from pgmpy"],
        map(benchmark_exact_queries, paths),
    )
    peer_error = f"pyAgrum's, at {PEER_GIBBS_SAMPLES:,} samples"
    rates = ["samples per CPU-s", "pyAgrum's", "× pyAgrum"]
    print_table(
        "Gibbs sampling",
        ["network", *rates, "largest error", peer_error, "CPU-s per query", "not converged"],
        map(benchmark_gibbs, paths),
    )
    benchmark_learning(
        {path.stem: read_bif(path) for path in paths if path.stem in LEARNING_NETWORKS}
    )


if __name__ == "__main__":
    main(sys.argv[1])
