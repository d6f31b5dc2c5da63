import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from spamfilter.cli.ispell import command


def run_ispell(*arguments, input=None, status=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def get_responses(text, *options):
    """Return the response lines without the banner, each with only its first suggestion."""
    output = run_ispell("-a", *options, input=text)
    return re.sub(r" \d+ (\d+: [^,\n]*).*", r" \1", output).split("\n")[1:-1]


def test_version_is_accepted_by_emacs():
    assert re.search(r"\d+(\.\d+)+", run_ispell("-vv"))[0] == "3.1.20"


def test_offsets_count_characters_and_the_caret():
    assert get_responses("^worng\n^café worng\nworng\n\n", "-m", "-B", "-d", "en_GB") == [
        *("& worng 1: wrong", ""),
        *("*", "& worng 6: wrong", ""),
        *("& worng 0: wrong", ""),
        "",
    ]


def test_commands_have_no_response_and_only_added_words_are_saved(tmp_path):
    words = tmp_path / "words.txt"
    lines = ["!", "+", "-", "~tex", "*Florbnix", "&Glimbo", "@snarvik", "#"]
    lines += ["^Florbnix glimbo snarvik", "%", "^fine", f"^{'q' * 50}"]
    assert get_responses("\n".join(lines), "-p", words) == ["", "*", "", f"# {'q' * 50} 1", ""]
    assert words.read_text() == "Florbnix\nglimbo\n"


def test_bytes_that_are_not_utf8_do_not_shift_the_offsets():
    assert get_responses(b"!\n^caf\xe9 worng\n") == ["& worng 6: wrong", ""]


def test_a_word_that_is_not_utf8_is_neither_accepted_nor_fatal(tmp_path):
    lines = b"!\n*caf\xe9\n@na\xefve\n*florbnix\n#\n^florbnix worng\n"
    assert get_responses(lines, "-p", tmp_path / "words.txt") == ["& worng 10: wrong", ""]
    assert (tmp_path / "words.txt").read_text() == "florbnix\n"


def test_list_mode_prints_the_misspelled_words():
    assert run_ispell("-l", input="a worng word\nteh end") == "worng\nteh\n"


@pytest.mark.parametrize("dictionary", ["deutsch", "missing.lexicon"])
def test_an_unknown_dictionary_is_rejected_before_the_banner(dictionary):
    assert not run_ispell("-a", "-d", dictionary, status=1)


def test_each_response_is_flushed_before_the_next_line_is_sent():
    program = [sys.executable, "-c", "from spamfilter.cli.ispell import main; main()", "-a"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"@(#) ")
        process.stdin.write(b"^worng\n")
        process.stdin.flush()
        count, suggestions = re.fullmatch(
            rb"& worng (\d+) 1: (.*)\n", process.stdout.readline()
        ).groups()
        assert int(count) == len(suggestions.split(b", "))
        assert process.stdout.readline() == b"\n"
