import doctest
from pathlib import Path


def test_tutorial_examples_print_the_documented_output():
    page = Path(__file__).parents[2] / "docs" / "tables.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert (failed, bool(attempted)) == (0, True)
