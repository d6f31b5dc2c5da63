"""Small networks, and reference implementations that share no code with the package."""

from itertools import product
from math import prod

import numpy as np

from spamfilter import BayesianNetwork, Variable

YES_NO = ["yes", "no"]
DAYS = """
network days { }
variable Weather { type discrete [ 3 ] { sunny, cloudy, rainy }; }
variable Activity { type discrete [ 2 ] { outdoors, indoors }; }
probability ( Weather ) { table 0.5, 0.3, 0.2; }
probability ( Activity | Weather ) { (sunny) 0.8, 0.2; (cloudy) 0.5, 0.5; (rainy) 0.2, 0.8; }
"""


def make_binary_variable(name, probabilities, parents=()):
    """Return a yes/no variable for which `probabilities` holds P("yes")."""
    probabilities = np.array(probabilities, float)
    return Variable(name, YES_NO, np.stack([probabilities, 1 - probabilities], axis=-1), parents)


def build_garden_network():
    """`wet` is a deterministic OR, on which a single-site Gibbs sampler does not mix."""
    return BayesianNetwork(
        [
            make_binary_variable("cloudy", 0.4),
            make_binary_variable("rain", [0.7, 0.1], ["cloudy"]),
            make_binary_variable("hose", 0.3),
            make_binary_variable("wet", [[1, 1], [1, 0]], ["rain", "hose"]),
            make_binary_variable("mud", [0.8, 0.15], ["wet"]),
            make_binary_variable("dark", [0.9, 0.2], ["cloudy"]),
        ]
    )


def build_random_network(seed, count=6, zero_fraction=0.0, min_states=2):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(min_states, 4, count)
    variables = []
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[: rng.integers(4)]
        table = rng.dirichlet(np.full(size, 0.7), tuple(sizes[parents]))
        table[
            (rng.random(table.shape) < zero_fraction) & (table < table.max(-1, keepdims=True))
        ] = 0
        table /= table.sum(-1, keepdims=True)
        states = [f"s{state}" for state in range(size)]
        variables.append(Variable(f"v{child}", states, table, [f"v{p}" for p in parents]))
    return BayesianNetwork([variables[index] for index in rng.permutation(count)])


def iter_assignments(network, evidence=None):
    """Yield each assignment of all variables that agrees with `evidence`, and its probability."""
    evidence = evidence or {}
    choices = [
        [evidence[name]] if evidence.get(name) else states
        for name, states in network.states.items()
    ]
    for states in product(*choices):
        assignment = dict(zip(network.names, states, strict=True))
        yield (
            assignment,
            prod(v.table[get_cell_index(network, v, assignment)] for v in network.variables),
        )


def get_cell_index(network, variable, assignment):
    return tuple(network.states[n].index(assignment[n]) for n in (*variable.parents, variable.name))


def enumerate_posterior(network, name, evidence):
    """Return P(`name` | `evidence`), or None if `evidence` is impossible."""
    sums = dict.fromkeys(network.states[name], 0.0)
    for assignment, probability in iter_assignments(network, evidence):
        sums[assignment[name]] += probability
    total = sum(sums.values())
    return {state: value / total for state, value in sums.items()} if total else None


def sample_evidence(network, rng, count):
    names = rng.permutation(network.names)[:count]
    return {str(name): str(rng.choice(network.states[name])) for name in names}


def add_missing_values(data, fraction, seed=99):
    rng = np.random.default_rng(seed)
    return {
        name: [None if rng.random() < fraction else state for state in column]
        for name, column in data.columns().items()
    }
