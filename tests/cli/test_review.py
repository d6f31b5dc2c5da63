from itertools import islice

from spamfilter import Settings, SpamFilter


def test_each_key_labels_one_message_and_all_are_one_run(cli, corpora):
    output = cli("review", corpora / "New.mbox", input="s?h sq").stdout
    assert output.count("[h] ham  [s] spam") == 5
    assert cli.read_records("status")[0]["documents"] == {"ham": 1, "spam": 2}
    assert cli.read_records("undo")[0]["removed"] == 3


def test_it_asks_first_about_the_least_certain_and_never_about_the_learned(trained_cli, corpora):
    rows = trained_cli.read_records("classify", corpora / "New.mbox")
    questions = trained_cli.read_records("review", corpora / "New.mbox", corpora / "Junk.mbox")
    by_uncertainty = sorted(rows, key=lambda row: abs(row["score"]))
    assert [row["subject"] for row in questions] == [row["subject"] for row in by_uncertainty]


def test_quitting_at_once_changes_nothing(cli, corpora):
    cli("review", corpora / "New.mbox", input="q")
    assert not cli.database.exists()


def test_a_wrong_label_is_found_and_can_be_corrected(cli, sample):
    spamfilter = SpamFilter(cli.database)
    spamfilter.learn(sample["Junk"], "spam")
    spamfilter.learn([*sample["Inbox"], sample["New"][4]], "ham")
    first, *others = cli.read_records("review")
    assert (first["subject"], first["learned_as"]) == ("Earn 9% a day, guaranteed", "ham")
    assert len(others) < 4
    assert "Learned as ham, but looks like spam" in cli("review").stdout
    review = spamfilter.review()
    review.answer(next(iter(review)), "spam")
    assert review.save().moved == 1


def test_a_label_that_was_confirmed_is_not_questioned_again(cli, sample):
    spamfilter = SpamFilter(cli.database)
    spamfilter.learn(sample["Junk"], "spam")
    spamfilter.learn([*sample["Inbox"], sample["New"][4]], "ham")
    review = spamfilter.review()
    review.answer(question := next(iter(review)), "ham")
    review.save()
    assert question.document not in [later.document for later in spamfilter.review()]


def test_the_starter_corpus_does_not_choose_the_questions_after_answers(tmp_path, corpora):
    def list_questions(uses_starter):
        spamfilter = SpamFilter(tmp_path / "new.db", Settings(starter_corpus=uses_starter))
        review, digests = spamfilter.review([corpora / "Inbox.mbox", corpora / "Junk.mbox"]), []
        for question in islice(review, 15):
            review.answer(question, "spam" if "Junk" in question.document.source else "ham")
            digests.append(question.document.digest)
        return digests

    assert list_questions(True) == list_questions(False)
