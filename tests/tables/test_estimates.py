import numpy as np
import pytest
from scipy.stats import beta


@pytest.mark.parametrize(
    ("arguments", "mle", "mode"),
    [
        ("70 100", 0.7, 0.7),
        ("1 1", 1, 1),
        ("1 1 --prior 2 2", 1, 2 / 3),
        ("0 5 --prior 0.5 0.5", 0, 0),
        ("0 0", None, None),
        ("0 0 --prior 3 2", None, 2 / 3),
    ],
)
def test_proportion_estimates_match_known_values(cli, arguments, mle, mode):
    (record,) = cli.read_records("estimate", "proportion", *arguments.split())
    assert (record["mle"], record["map"]) == pytest.approx((mle, mode))


def test_credible_interval_has_equal_tails(cli):
    (record,) = cli.read_records("estimate", "proportion", 1, 1, "--level", 0.5)
    # Beta(2, 1) has the distribution function x².
    assert (record["low"] ** 2, record["high"] ** 2) == pytest.approx((0.25, 0.75))
    assert "0.6666667" in cli("estimate", "proportion", 1, 1, "--prior", 2, 2).stdout


@pytest.mark.parametrize(
    "arguments",
    ["3 2", "1 2 --prior 0 1", "1 2 --prior nan 1", "1 2 --level 95", f"1 {10**400}"],
    ids=lambda arguments: arguments[:20],
)
def test_invalid_arguments_give_a_one_line_error(cli, arguments):
    assert cli("estimate", "proportion", *arguments.split(), status=1).stderr.count("\n") == 1


def test_variance_divides_by_n_and_skips_missing_values(cli, write_table):
    path = write_table("group;size\na;1,5\na;4,5\na;NA\nb;9\nc;?\n")
    (record,) = cli.read_records("estimate", "gaussian", path, "--column", "size")
    assert [record[key] for key in ("count", "missing", "mean", "variance")] == [3, 2, 5, 9.5]
    groups = cli.read_records("estimate", "gaussian", path, "--column", "size", "--by", "group")
    assert [(g["mean"], g["variance"]) for g in groups] == [(3, 2.25), (9, 0), (None, None)]


def test_evaluate_reports_a_credible_interval_for_the_false_positive_rate(cli, corpora):
    inputs = "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox"
    (record,) = cli.read_records("evaluate", *inputs, "--folds", 2, "--model", "bernoulli", "-j", 1)
    false_positives, ham_count = record["good_called_spam"], record["support"]["ham"]
    expected = np.array(
        [
            false_positives / ham_count,
            *beta(1 + false_positives, 1 + ham_count - false_positives).interval(0.95),
        ]
    )
    assert [
        record[f"false_positive_rate{suffix}"] for suffix in ("", "_low", "_high")
    ] == pytest.approx(expected)
