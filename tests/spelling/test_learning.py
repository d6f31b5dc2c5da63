import random
from pathlib import Path

import pytest

GERMAN = """Die Rechtschreibung der Wörter ist schwierig. Der Bäcker öffnet früh die Tür.
Wir müssen über die Straße gehen. Das Mädchen liest ein schönes Buch.
"""


def write_mail(path, body):
    path.write_text(f"From: a@example.org\nSubject: Hello\n\n{body}\n")
    return path


def test_words_come_from_ham_and_never_from_spam(
    cli, find_misspellings, get_best_suggestion, tmp_path
):
    ham = write_mail(tmp_path / "ham.eml", "Ask Zorbalek and recieve. " * 3 + "Quindlex " * 2)
    spam = write_mail(tmp_path / "spam.eml", "Buy vygrall now. " * 9)
    text = "Ask Zorbalek's friend Quindlex to recieve vygrall."
    assert "Zorbalek's" in find_misspellings(text)
    cli("train", "--ham", ham, "--spam", spam)
    for _ in ("from the database", "from the cache file"):
        assert list(find_misspellings(text)) == ["Quindlex", "recieve", "vygrall"]
    assert get_best_suggestion("zorbalk") == "Zorbalek"
    cache_path = Path(f"{cli.database}.words")
    assert cache_path.stat().st_mode & 0o777 == 0o600
    assert "vygrall" not in cache_path.read_text()


def test_the_personal_list_is_accepted_and_suggested(
    cli, find_misspellings, get_best_suggestion, tmp_path
):
    assert len(find_misspellings("use florbnix and thier")) == 2
    assert "2 words" in cli("spell", "--add", "florbnix", "thier").stderr
    assert "0 words" in cli("spell", "--add", "florbnix").stderr
    assert not find_misspellings("use florbnix and thier")
    assert get_best_suggestion("flrobnix") == "florbnix"
    other = tmp_path / "other.txt"
    other.write_bytes("\ufeff# florbnix\r\nglimbo".encode())
    cli("spell", "--add", "--words", other, "Snarvik")
    assert list(find_misspellings("glimbo Snarvik florbnix", "--words", other)) == ["florbnix"]
    assert "not a word" in cli("spell", "--add", "two words", status=2).stderr


def test_unrelated_user_words_do_not_pad_the_suggestions(cli):
    expected = cli.read_records("spell", "-n", 10, "teh")
    cli("spell", "--add", "dich", "ich", "deux", "trois")
    assert cli.read_records("spell", "-n", 10, "teh") == expected


@pytest.mark.parametrize(
    ("corpus", "typed", "intended"),
    [
        (GERMAN, "Rechtschriebung", "Rechtschreibung"),
        (GERMAN, "mussen", "müssen"),
        ("Мы читаем интересную книгу в библиотеке. ", "Бибилотеке", "Библиотеке"),
    ],
)
def test_a_corpus_gives_a_lexicon_for_its_language(
    cli, find_misspellings, tmp_path, corpus, typed, intended
):
    text, lexicon = tmp_path / "corpus.txt", tmp_path / "other.lexicon"
    text.write_text(corpus * 3)
    cli("lexicon", text, "-o", lexicon)
    assert find_misspellings(f"{corpus} {typed} 你好", "--lexicon", lexicon) == {typed: intended}


def test_typo_pairs_train_the_channel(cli, get_best_suggestion, tmp_path):
    text, typos, lexicon = (tmp_path / name for name in ("corpus.txt", "typos.tsv", "a.lexicon"))
    text.write_text("bat bat bat bat bit bit bit")
    cli("lexicon", text, "-o", lexicon)
    assert get_best_suggestion("--lexicon", lexicon, "bqt") == "bat"
    rng = random.Random(0)
    words = ["i".join(rng.sample("bcdfglmnprst", 3)) for _ in range(100)]
    typos.write_text("typo\tintended\n" + "".join(f"{w.replace('i', 'q')}\t{w}\n" for w in words))
    cli("lexicon", text, "--typos", typos, "-o", lexicon)
    assert get_best_suggestion("--lexicon", lexicon, "bqt") == "bit"


def test_invalid_files_are_named_and_no_text_is_overwritten(cli, tmp_path):
    text, typos, lexicon = (tmp_path / name for name in ("corpus.txt", "typos.tsv", "a.lexicon"))
    text.write_text(GERMAN)
    typos.write_text("teh\tthe\nalone\n")
    assert "line 2" in cli("lexicon", text, "--typos", typos, "-o", lexicon, status=1).stderr
    assert "not a lexicon" in cli("lexicon", text, "-o", text, status=1).stderr
    assert text.read_text() == GERMAN
    cli("lexicon", text, "-o", lexicon)
    lexicon.write_bytes(lexicon.read_bytes()[:-1000])
    for path in (lexicon, text, tmp_path / "missing"):
        assert str(path) in cli("spell", "--lexicon", path, "teh", status=2).stderr
    text.write_text("1 2 3")
    assert "no words" in cli("lexicon", text, "-o", lexicon, status=1).stderr
