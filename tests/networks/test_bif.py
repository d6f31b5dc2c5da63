import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks.examples import DAYS, make_binary_variable

from spamfilter import BayesianNetwork, Variable, read_bif
from spamfilter.networks.bif import format_bif, parse_bif
from spamfilter.networks.errors import CycleError, NetworkError, ProbabilityTableError

SPECIAL_NAMES = [
    "<5",
    "12+",
    "a/b",
    "None",
    "a//b",
    "/*",
    "(0, 5]",
    "property",
    "table",
    "a|b",
    '"',
    "\\",
]
NAMES = st.lists(
    st.sampled_from(SPECIAL_NAMES) | st.text(max_size=4), min_size=3, max_size=3, unique=True
)


@given(NAMES, NAMES)
def test_any_names_and_probabilities_round_trip(names, states):
    tables = np.random.default_rng(0).dirichlet(np.ones(3), (3, 3))
    network = BayesianNetwork(
        [
            Variable(names[0], states, tables, names[1:]),
            Variable(names[1], states, tables[0, 0]),
            Variable(names[2], states[::-1], tables[1], names[1:2]),
        ]
    )
    parsed = parse_bif(format_bif(network))
    assert (parsed.states, parsed.edges) == (network.states, network.edges)
    assert all((parsed.get_table(name) == network.get_table(name)).all() for name in names)


def test_the_dialects_of_other_programs_are_read():
    network = parse_bif("""
        // a comment
        network "old style" { property it's free text } with "a;b"; }
        probability ( "light on" "age" ) { table 0.1 0.2 0.3 0.9 0.8 0.7 ; }
        variable "light on" { type discrete[2] { "true" "false" }; property position = (1, 2) ; }
        variable age { /* another */ type discrete [3] {<5, a/b, 12+}; }
        variable pet { type discrete [ 2 ] { None, guinea pig }; }
        probability (age) { default 0.3333333 0.3333333 0.3333333; }
        probability (pet | age) { (12+) 1e-1, .9; default 1, 0; }
    """)
    assert network.query("light on", {"age": "a/b"}) == pytest.approx({"true": 0.2, "false": 0.8})
    assert network.query("pet") == pytest.approx({"None": 0.7, "guinea pig": 0.3})


@pytest.mark.parametrize(
    "content", [gzip.compress(DAYS.encode()), DAYS.encode("utf-8-sig"), DAYS.encode("utf-16")]
)
def test_a_file_may_be_compressed_or_saved_by_notepad(tmp_path, content):
    (tmp_path / "days").write_bytes(content)
    assert read_bif(tmp_path / "days").edges == [("Weather", "Activity")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "0.5, 0.5",
            "0.5, 0.4",
            r"'Activity' does not sum to 1 but to 0.9 in the row \('cloudy'\)",
        ),
        ("0.5, 0.5", "1.5, -0.5", "negative"),
        ("0.5, 0.5", "nan, 0.5", "does not sum"),
        ("0.5, 0.5", "0,5, 0,5", "Line 6: .* needs 2 numbers; got 4"),
        ("0.3,", "x,", "Line 5: BIF needs a probability here, not 'x'"),
        ("(cloudy) 0.5, 0.5;", "", r"lacks the row \('cloudy'\)"),
        ("(cloudy)", "(sunny)", "twice"),
        ("(cloudy)", "(foggy)", "no state of 'Weather' called 'foggy'"),
        ("| Weather", "| Wether", "no variable called 'Wether'"),
        ("[ 3 ]", "[ 4 ]", "declares 4 states and lists 3"),
        ("discrete [ 3 ]", "continuous", "must be of"),
        ("variable Activity", "variable Weather", "declared twice"),
        ("probability ( Weather )", "// ", "'Weather' has no table"),
        ("0.8; }", "0.8;", "the end of the file"),
        (
            "( Weather ) { table",
            "( Weather | Activity ) { default",
            "cycle: 'Weather' -> 'Activity'",
        ),
    ],
)
def test_an_invalid_file_reports_its_error(old, new, message):
    with pytest.raises(NetworkError, match=message):
        parse_bif(DAYS.replace(old, new))


def test_a_default_row_cannot_allocate_an_oversized_table():
    names = [f"v{index}" for index in range(28)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    with pytest.raises(NetworkError, match="exceeds the limits"):
        parse_bif(f"{text} probability ( {', '.join(names)} ) {{ default 0.5, 0.5; }}")


def test_a_network_built_in_python_is_validated():
    with pytest.raises(CycleError):
        BayesianNetwork([make_binary_variable("a", [0.5, 0.5], ["a"])])
    with pytest.raises(ProbabilityTableError, match=r"shape \(2, 2\)"):
        BayesianNetwork([make_binary_variable("a", 0.5), make_binary_variable("b", 0.5, ["a"])])
