import pytest
from click.testing import CliRunner

from spamfilter.cli.ispell import command as ispell_command

DANISH_AFFIXES = "SET ISO8859-1\nCOMPOUNDFLAG C\nSFX N Y 1\nSFX N 0 ene .\n"
DANISH_WORDS = ["hus/NC", "tørklæde/C", "hund/C", "hånd", "og", "jeg", "har", "et", "zyxmur/N"]


@pytest.fixture
def install_dictionary(tmp_path, monkeypatch):
    monkeypatch.setenv("DICPATH", str(tmp_path))

    def write_dictionary(name, affixes, words, encoding):
        (tmp_path / f"{name}.aff").write_text(affixes, encoding)
        (tmp_path / f"{name}.dic").write_text("\n".join([str(len(words)), *words, ""]), encoding)

    return write_dictionary


def test_a_language_uses_hunspells_words_and_rules(
    cli, find_misspellings, install_dictionary, tmp_path
):
    install_dictionary("da_DK", DANISH_AFFIXES, DANISH_WORDS, "latin-1")
    text = "Jeg har et hundhus og zyxmurene og et tørklæed."
    assert find_misspellings(text, "--language", "da") == {"tørklæed": "tørklæde"}
    assert not cli("spell", "--language", "da-DK", "hus").stderr  # the lexicon is cached
    lexicon = tmp_path / "danish.lexicon"
    cli("lexicon", "--language", "da", "-o", lexicon)
    assert find_misspellings(text, "--lexicon", lexicon) == {"tørklæed": "tørklæde"}
    assert CliRunner().invoke(ispell_command, ["-l", "-d", "da_DK"], text).stdout == "tørklæed\n"
    (tmp_path / "da_DK.dic").unlink()
    assert "tørklæed" in find_misspellings(text, "--lexicon", lexicon)


def test_elisions_are_suggested(get_best_suggestion, install_dictionary):
    affixes = "SET UTF-8\nPFX L Y 1\nPFX L 0 l' .\n"
    install_dictionary("ca_ES", affixes, ["home/L", "altre/L", "això/L", "de"], "utf-8")
    assert get_best_suggestion("--language", "ca", "l'altree") == "l'altre"


def test_a_language_without_frequencies_uses_the_dictionarys_stems(
    get_best_suggestion, install_dictionary
):
    install_dictionary("cy_GB", "SET UTF-8\n", ["croeso", "diolch"], "utf-8")
    assert get_best_suggestion("--language", "cy", "doilch") == "diolch"


def test_a_missing_or_empty_dictionary_is_named(cli, install_dictionary):
    install_dictionary("cy_GB", "", [], "utf-8")
    assert "cy_GB.dic contains no words" in cli("spell", "--language", "cy", "a", status=2).stderr
    error = cli("spell", "--language", "xx", "a", status=2).stderr
    assert "'xx'" in error and "cy" in error


def test_a_lexicon_does_not_depend_on_the_number_of_jobs(cli, install_dictionary, tmp_path):
    install_dictionary("da_DK", DANISH_AFFIXES, DANISH_WORDS, "latin-1")
    for jobs in ("1", "2"):
        cli("lexicon", "--language", "da", "--jobs", jobs, "-o", tmp_path / jobs)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
