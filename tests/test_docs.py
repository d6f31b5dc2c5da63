"""The README's and the manual's examples are run, and their links followed."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import spamfilter
from spamfilter.scoring.explanation import Contribution, Passage
from spamfilter.training.active_learning import Question
from spamfilter.training.removal import ForgetReport, RedoReport, RunSummary, UndoReport

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RESULT_TYPES = [
    *(spamfilter.Result, spamfilter.Explanation, Contribution, Passage, spamfilter.TrainingReport),
    *(RunSummary, UndoReport, RedoReport, ForgetReport),
    *(spamfilter.Status, Question, spamfilter.Evaluation),
]


@pytest.fixture(autouse=True)
def sample_directory(tmp_path, monkeypatch, corpora):
    (tmp_path / "corpora").symlink_to(corpora)
    monkeypatch.chdir(tmp_path)


def mask_decimals(text):
    """Mask the decimals and rates in `text`, which another processor may round differently."""
    return re.sub(r"\d\.\d+|(?<=about )\d+|\d+(?= in 1,000)", "#", text)


def test_console_examples_print_what_they_show(cli):
    text = "".join((ROOT / page).read_text() for page in ("README.md", "docs/classifying.md"))
    examples = re.findall(r"(?ms)^\$ spamfilter (.*?)\n(.*?)(?=^\$ |^```)", text)
    assert len(examples) >= 4
    for command, expected in examples:
        result = cli(*shlex.split(command))
        # The speller's first run also says that it builds its index.
        printed = result.stdout if command.startswith("spell") else result.output
        assert doctest.OutputChecker().check_output(
            mask_decimals(expected), mask_decimals(printed), doctest.ELLIPSIS
        ), printed


def test_python_examples_give_what_they_show():
    results = doctest.testfile(str(ROOT / "docs" / "python.md"), module_relative=False)
    assert results.attempted > 5
    assert not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / name if name else page).read_text()
        titles = [
            re.sub(r"[^\w -]", "", line).lower() for line in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert not anchor or anchor in [title.replace(" ", "-") for title in titles]


def test_the_package_lists_every_exported_name():
    assert {"SpamFilter", "MultinomialNB"} <= set(dir(spamfilter))
    assert all(getattr(spamfilter, name) for name in dir(spamfilter))


@pytest.mark.parametrize("result_type", RESULT_TYPES, ids=lambda result_type: result_type.__name__)
def test_every_field_of_a_result_type_is_documented(result_type):
    section = (ROOT / "docs" / "python.md").read_text().split(f"### {result_type.__name__}\n")[1]
    documented = re.findall(r"`(\w+)`", section.partition("\n### ")[0])
    assert set(result_type.__annotations__) <= set(documented)
