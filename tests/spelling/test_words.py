import subprocess
import sys

import pytest

from spamfilter import Speller
from spamfilter.spelling.lexicon import FORMAT_VERSION


@pytest.mark.parametrize(
    ("typed", "intended"),
    [
        ("thew", "the"),
        ("recieve", "receive"),
        ("nessasary", "necessary"),
        ("fotagraf", "photograph"),
        ("Wensday", "Wednesday"),
        ("BECUASE", "BECAUSE"),
        ("alot", "a lot"),
        ("thequick", "the quick"),
        ("dont", "don't"),
        ("doens’t", "doesn’t"),
        ("goverment's", "government's"),
        ("well-knwon", "well-known"),
        ("neigbour", "neighbour"),
        ("thye'll", "they'll"),
        ("shoudl've", "should've"),
        ("teached", "taught"),
        ("thinked", "thought"),
        ("tooths", "teeth"),
    ],
)
def test_the_first_suggestion_is_the_intended_word(get_best_suggestion, typed, intended):
    assert get_best_suggestion(typed) == intended


def test_common_words_are_correct(cli):
    words = ["form", "then", "thee", "colour", "color", "organisational", "London", "isn’t"]
    for word, record in zip(words, cli.read_records("spell", *words), strict=True):
        assert record["correct"]
        assert record["suggestions"][0]["word"] == word


def test_probabilities_are_a_ranked_posterior(cli):
    suggestions = cli.read_records("spell", "thew", "-n", 10)[0]["suggestions"]
    probabilities = [suggestion["probability"] for suggestion in suggestions]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1, abs=0.01)
    assert "thew" in [suggestion["word"] for suggestion in suggestions]


def test_explain_shows_that_the_prior_outweighs_the_likelihood(cli):
    suggestions = cli.read_records("spell", "--explain", "-n", 10, "thew")[0]["suggestions"]
    the, thew = (
        next(item for item in suggestions if item["word"] == word) for word in ("the", "thew")
    )
    assert thew["likelihood_rank"] == 1 < the["likelihood_rank"]
    odds = the["prior"] / thew["prior"] * (the["likelihood"] / thew["likelihood"]) ** (4 / 3)
    assert the["probability"] / thew["probability"] == pytest.approx(odds, rel=1e-3)
    assert "P(D|h)" in cli("spell", "--explain", "thew").stdout


def test_non_words_get_short_printable_output(cli):
    words = ["a" * 10_000, "", "42", "привет", "\x1b[2Jteh", "\udcff"]
    lines = cli("spell", *words).stdout.split("\n")
    assert "10,000 characters" in lines[0] and "unknown" in lines[0]
    assert all(line.endswith("not checked") for line in lines[1:4])
    assert all(line.isprintable() and len(line) < 200 for line in lines)
    assert len(cli.read_records("spell", "\udcff", "", "x" * 39)) == 3


@pytest.mark.parametrize(
    ("typed", "non_word"),
    [("teh's", "the's"), ("becuase’s", "because’s"), ("quikly's", "quickly's"), ("adn'd", "and'd")],
)
def test_a_clitic_is_never_attached_to_a_word_that_cannot_take_it(cli, typed, non_word):
    suggestions = cli.read_records("spell", "-n", 10, typed)[0]["suggestions"]
    assert non_word not in [suggestion["word"] for suggestion in suggestions]
    assert cli("spell", "--fix", input=typed).stdout == typed


def test_a_path_passed_as_a_word_suggests_the_file_option(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("notes.md", "notes"):
        (tmp_path / name).write_text("teh")
    assert "--file" in cli("spell", "teh", "notes.md", status=2).stderr
    result = cli("spell", "notes")
    assert result.stdout == "notes: correct\n" and "--file" in result.stderr
    assert not cli("spell", "missing.md").stderr


def test_the_api_suggests_checks_and_fixes(cli):
    speller = Speller(cli.database)
    assert speller.suggest("thew")[0].suggestions[0].word == "the"
    assert [(finding.line, finding.column) for finding in speller.check("One\ntwo thre")] == [
        (2, 5)
    ]
    assert speller.fix("It is neccessary.") == "It is necessary."


def test_concurrent_first_runs_both_succeed_and_cache_one_lexicon(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    cache_directory = tmp_path / "cache" / "spamfilter"
    cache_directory.mkdir(parents=True)
    (cache_directory / f"english-{FORMAT_VERSION}.lexicon").write_bytes(b"truncated")
    command = [sys.executable, "-m", "spamfilter", "--db", cli.database, "spell", "thew"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    outputs = [
        process.communicate() for process in [subprocess.Popen(command, **pipes) for _ in range(2)]
    ]
    cached_result = cli("spell", "thew")
    assert [stdout for stdout, _ in outputs] == [cached_result.stdout] * 2
    assert any("Building" in stderr for _, stderr in outputs)
    assert not cached_result.stderr
    assert len(list(cache_directory.iterdir())) == 1
