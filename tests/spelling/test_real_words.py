import pytest

from spamfilter import Speller


@pytest.mark.parametrize(
    ("text", "typed", "intended"),
    [
        ("Their going to the store.", "Their", "They're"),
        ("I left it over their.", "their", "there"),
        ("The dog wagged it’s tail.", "it’s", "its"),
        ("This is better then that.", "then", "than"),
        ("I could of gone.", "of", "have"),
        ("Please except my apology.", "except", "accept"),
        ("I got a letter form him.", "form", "from"),
        ("We loose money.", "loose", "lose"),
        ("I know that we cant go.", "cant", "can't"),
        ("Ask wether or not it works.", "wether", "whether"),
        ("It is in the pubic domain.", "pubic", "public"),
        ("This is is a test.", "is is", "is"),
        ("Read the\nthe manual.", "the the", "the"),
        ("It is a a test.", "a a", "a"),
    ],
)
def test_a_real_word_error_is_flagged_with_its_probability_and_never_fixed(
    cli, text, typed, intended
):
    (finding,) = Speller().check(text)
    assert (finding.word, finding.suggestions[0].word) == (typed, intended)
    assert finding.kind == ("repetition" if " " in typed else "confusion")
    assert text[finding.offset :].startswith(typed.split()[0])
    assert 0.5 < finding.suggestions[0].probability < 1
    assert cli("spell", "--fix", input=text).stdout == text


@pytest.mark.parametrize(
    "text",
    [
        "They left their coats over there, and then filled in a form from the office.",
        "It's better than its rival, except that it is too loose.",
        "He said that that was all he had had, and it was very very old.",
        "Use `a` `b` in Walla Walla.\n\n# Options\n\nOptions follow.",
        "Nous nous sommes vus dans la rue avec elle.",
    ],
)
def test_correct_uses_are_not_flagged(text):
    assert not [item for item in Speller().check(text, markdown=True) if item.kind != "misspelling"]


def test_the_check_can_be_turned_off(find_misspellings):
    assert find_misspellings("It is better then that.") == {"then": "than"}
    assert find_misspellings("It is better then that.", "--no-real-words") == {}


def test_a_phrase_that_the_text_repeats_is_accepted():
    sentence = "They loose money. "
    assert list(Speller().check(sentence))
    assert not list(Speller().check(sentence * 20 + "It is a good day for a walk. " * 200))
