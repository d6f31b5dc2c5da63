import os
import time

import pytest

from spamfilter.errors import SourceError
from spamfilter.spelling.files import TextFile


def test_findings_have_line_and_character_column(cli, tmp_path):
    path = tmp_path / "letter.txt"
    path.write_bytes("\ufeffTeh café\r\nnaïve wrod\rsee beleive\n".encode())
    lines = cli("spell", "--file", path, status=1).stdout.splitlines()
    expected = [f"{path}:1:1: Teh: The", f"{path}:2:7: wrod: word", f"{path}:3:5: beleive: believe"]
    assert [line.split("%")[0].rpartition(" ")[0] for line in lines] == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "See https://exmaple.org/teh_(wrod)?x=recieve, www.exmaple.org or recieve@exmaple.org.",
        "The 3rd of 4,000 is in /usr/lcoal/bin, C:\\Usres\\teh, ~/.confg and reamde.txt.",
        "Pass --recieve, $HOEM, recieve_all, recieveAll or recieve().",
        "Use `teh wrod` or ``a ` recieve``.\n\n```sh\nteh wrod\n```\n\n    recieve it\n",
        '- Item\n\n  ~~~\n  teh\n  ~~~\n\nA [link](teh-wrod) and <a href="wrod">it</a>&nbsp;too.',
        "Привет, 你好世界, مرحبا and γειά.",
        "I don't think they’d've—well, it’s the hydrologist's well-known dogs' dinner, isn’t it?",
        "The colour and color of the centre, or center, we organise, organize and belabour.",
        "A neces-\nsary break, to pre-empt a soft hy\xadphen and a cafe\u0301.",
    ],
)
def test_correct_prose_and_non_prose_are_not_flagged(find_misspellings, text):
    assert find_misspellings(text) == {}


def test_prose_beside_markup_is_still_checked(find_misspellings):
    text = "# Teh `code`\n\nA [wrod](a/b) **beleive** _recieve_ (freind) well-knwon `x` untill `y`."
    assert list(find_misspellings(text)) == [
        "Teh",
        "wrod",
        "beleive",
        "recieve",
        "freind",
        "knwon",
        "untill",
    ]


def test_indented_text_is_code_only_in_markdown(cli, find_misspellings, tmp_path):
    for name, status in (("a.txt", 1), ("a.md", 0)):
        (tmp_path / name).write_text("Hello.\n\n    I beleive so.\n")
        cli("spell", "--file", tmp_path / name, status=status)
    assert find_misspellings("    I beleive so.", "--plain")


def test_adjacent_words_rank_the_suggestions(find_misspellings):
    assert find_misspellings("for thre years")["thre"] == "three"
    assert find_misspellings("I think thre is")["thre"] == "there"
    assert find_misspellings("he choosed to go")["choosed"] == "chose"
    assert find_misspellings("it was choosed by them")["choosed"] == "chosen"


def test_suggestions_use_the_texts_apostrophe(find_misspellings):
    assert find_misspellings("It’s true, I dont know.") == {"dont": "don’t"}


def test_fix_changes_only_what_is_near_certain(cli):
    text = "\ufeffI  {} it.\r\n\t{} 😀 `recieved` numpy\x0c cta. Kropotkon\n\x1b\rthe {}"
    original = text.format("recieved", "Definately", "goverment’s").encode()
    fixed = cli("spell", "--fix", input=original)
    assert fixed.stdout_bytes == text.format("received", "Definitely", "government’s").encode()
    assert "3 corrections" in fixed.stderr


@pytest.mark.parametrize("user_words", [[], ["Zorbalek"]])
def test_fix_corrects_common_typos_regardless_of_user_words(cli, user_words):
    for word in user_words:
        cli("spell", "--add", word)
    original = "I recieve mail. Teh cat sat. Thier freind's dog is wierd, adn seperate. Ask Sayed."
    expected = "I receive mail. The cat sat. Their friend's dog is weird, and separate. Ask Sayed."
    assert cli("spell", "--fix", input=original).stdout == expected


def test_fix_leaves_names_and_acronyms_that_are_listed_as_typos(cli):
    text = "They run Xwindows at SLAC."
    assert cli("spell", "--fix", input=text).stdout == text


def test_diff_is_a_patch_and_changes_nothing(cli, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text(text := "I recieved it.\n" + "Fine.\n" * 7 + "It is neccessary")
    no_newline_marker = "\n\\ No newline at end of file\n"
    assert cli("spell", "--file", path, "--fix", "--diff").stdout == (
        f"--- {path}\t\n+++ {path}\t\n@@ -1,4 +1,4 @@\n-I recieved it.\n+I received it.\n"
        + " Fine.\n" * 3
        + "@@ -6,4 +6,4 @@\n"
        + " Fine.\n" * 3
        + f"-It is neccessary{no_newline_marker}+It is necessary{no_newline_marker}"
    )
    assert path.read_text() == text


def test_diff_splits_lines_only_at_line_feeds(cli):
    patch = cli("spell", "--diff", input=b"Fine.\x0c\rFine.\r\nI recieved it.\r\n").stdout_bytes
    assert patch.endswith(
        b"@@ -1,2 +1,2 @@\n Fine.\x0c\rFine.\r\n-I recieved it.\r\n+I received it.\r\n"
    )


def test_in_place_preserves_symlinks_and_modes_and_skips_correct_files(cli, tmp_path):
    path, link, clean = (tmp_path / name for name in ("a.txt", "link.txt", "clean.txt"))
    path.write_bytes(b"I recieved it.\r\n")
    path.chmod(0o640)
    link.symlink_to(path)
    clean.write_text("Fine.")
    inode = clean.stat().st_ino
    assert not cli("spell", "--file", link, clean, "--fix", "--in-place").stdout
    assert path.read_bytes() == b"I received it.\r\n"
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
    assert clean.stat().st_ino == inode
    assert len(list(tmp_path.iterdir())) == 3


def test_a_failed_write_leaves_the_file_intact(cli, tmp_path, monkeypatch):
    def fail_fsync(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.txt"
    path.write_text("I recieved it.")
    monkeypatch.setattr(os, "fsync", fail_fsync)
    assert "No space" in cli("spell", "--file", path, "--in-place", status=2).stderr
    assert (path.read_text(), list(tmp_path.iterdir())) == ("I recieved it.", [path])


def test_a_concurrently_edited_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "a.txt").write_text("newer")
    with pytest.raises(SourceError, match="changed while"):
        TextFile(path, "teh", "utf-8").rewrite("the")
    assert path.read_text() == "newer"


@pytest.mark.parametrize("unit", ["a", "a-", "`a ``", "<a ", "a'", "[", "_", "\n ", "> "])
def test_long_repetitions_are_fast_and_unchanged(cli, unit):
    text, start = f"(x) {unit * 20_000}", time.process_time()
    assert cli("spell", "--fix", input=text).stdout == text
    assert time.process_time() - start < 3


@pytest.mark.parametrize(
    "arguments", ["teh --fix", "teh --file a", "--in-place", "--add", "teh --words missing"]
)
def test_conflicting_options_are_rejected(cli, arguments):
    cli("spell", *arguments.split(), status=2)


def test_a_parenthesized_suffix_is_not_a_typo(cli):
    fixed = cli("spell", "--fix", input="Type h(elp) if you recieved (recieved) it.").stdout
    assert fixed == "Type h(elp) if you received (received) it."


def test_a_text_omits_suggestions_that_round_to_zero_unless_explained(cli):
    assert cli("spell", input="It is definately so.", status=1).stdout.endswith(
        "definately: definitely 100.0%\n"
    )
    assert "defiantly" in cli("spell", "--explain", input="It is definately so.", status=1).stdout
