import os
import pty
import shutil
import subprocess
import sys
from random import Random

import pytest

from spamfilter import Settings, SpamFilter, SpamfilterError
from spamfilter.training import fit

SECRET = (
    "From: =?utf-8?q?J=C3=BCrgen?= <zed@clinic.example>\nSubject: xylophonic results\n"
    "Content-Type: text/plain; charset=utf-8\n\nThe quetzalcoatl\nsleeps in the Straße (100%).\n"
).encode()


@pytest.fixture
def sample_filter(cli, trained):
    return SpamFilter(shutil.copy(trained.database, cli.database), Settings())


def get_scores(spamfilter, contents):
    return [result.score for result in spamfilter.classify_many(contents)]


def has_trace(cli):
    contents = [path.read_bytes() for path in cli.database.parent.iterdir()]
    return any(word in content for content in contents for word in (b"quetzal", b"xylophonic"))


def run_at_terminal(cli, *arguments, answer):
    controller, terminal = pty.openpty()
    try:
        os.write(controller, answer)
        command = [sys.executable, "-m", "spamfilter", "--db", cli.database, *arguments]
        return subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    finally:
        os.close(controller)
        os.close(terminal)


def test_redo_restores_all_training_that_was_undone_after_a_no_op(
    cli, sample_filter, corpora, sample
):
    export, scores = cli("export").stdout, get_scores(sample_filter, sample["New"])
    cli("train", "--spam", corpora / "Junk.mbox")
    assert "spamfilter redo" in cli("undo").stdout
    assert sample_filter.status().documents == {}
    assert "175 added" in cli("redo").stdout
    assert (cli("export").stdout, get_scores(sample_filter, sample["New"])) == (export, scores)
    assert "no undone training" in cli("redo", status=1).stderr


def test_redo_reverses_each_undo_of_a_history(cli, sample_filter, sample):
    exports = [cli("export").stdout]
    for train in (
        lambda: sample_filter.learn(sample["New"], None),
        lambda: sample_filter.learn([*sample["Junk"][:3], *sample["New"][:2]], "ham"),
        lambda: sample_filter.train(model="bernoulli"),
        lambda: sample_filter.learn([sample["Junk"][0], 'a NUL \0, a quote " and é'], "spam"),
    ):
        train()
        exports.append(cli("export").stdout)
    for expected in exports[-2::-1]:
        sample_filter.undo()
        assert cli("export").stdout == expected
    for expected in exports[1:]:
        sample_filter.redo()
        assert cli("export").stdout == expected


def test_redo_keeps_the_labels_and_the_model_chosen_since_the_undo(sample_filter, sample):
    sample_filter.undo()
    sample_filter.learn([sample["Junk"][0], SECRET], "ham")
    sample_filter.learn(sample["Junk"][1], None)
    sample_filter.train(model="bernoulli")
    report = sample_filter.redo()
    assert (report.documents, report.model) == ({"ham": 90, "spam": 86}, "bernoulli")
    assert sample_filter.undo().documents == {"ham": 2}


def test_a_run_whose_messages_were_all_labeled_again_cannot_be_redone(cli, sample_filter):
    sample_filter.learn(SECRET, "spam")
    sample_filter.undo()
    sample_filter.learn(SECRET, "ham")
    assert "no undone training" in cli("redo", status=1).stderr


def test_training_a_folder_again_keeps_an_undone_correction_redoable(
    sample_filter, sample, corpora
):
    sample_filter.learn(sample["Junk"][0], "ham")
    sample_filter.undo()
    sample_filter.undo()
    sample_filter.train(spam=corpora / "Junk.mbox", ham=corpora / "Inbox.mbox")
    sample_filter.undo()
    assert sample_filter.redo().added == 175
    assert sample_filter.redo().documents == {"ham": 89, "spam": 86}


def test_the_messages_of_a_small_run_are_named(cli, sample_filter):
    sample_filter.learn(SECRET.replace(b"results", b"\x1b[2Jresults"), "spam")
    for output in (cli("undo").stdout, cli("redo").stdout):
        assert all(text in output for text in ("Jürgen", "zed@clinic.example", "xylophonic"))
        assert "\x1b" not in output
    assert [message["label"] for message in sample_filter.undo().messages] == ["spam"]
    report = sample_filter.undo()
    assert (report.message_count, report.messages) == (175, [])


@pytest.mark.parametrize(
    ("answer", "is_undone"), [(b"\n", False), (b"\x04", False), (b"y\n", True)]
)
def test_undo_asks_at_a_terminal_before_a_large_run(cli, sample_filter, answer, is_undone):
    result = run_at_terminal(cli, "undo", answer=answer)
    assert "175 messages" in result.stderr
    assert (result.returncode == 0) == is_undone == (sample_filter.status().documents == {})


def test_undo_does_not_ask_about_a_small_run_or_with_yes(cli, sample_filter):
    sample_filter.learn(SECRET, "ham")
    for options in ([], ["--yes"]):
        assert run_at_terminal(cli, "undo", *options, answer=b"n\n").returncode == 0
    assert sample_filter.status().documents == {}


def test_undo_reverts_nothing_but_the_confirmed_run(sample_filter):
    with pytest.raises(SpamfilterError, match="Nothing was undone"):
        sample_filter.undo(lambda _: sample_filter.learn(SECRET, "ham"))
    assert sample_filter.status().documents == {"ham": 89, "spam": 87}


@pytest.mark.parametrize("is_known", [False, True])
def test_a_junk_folder_name_belongs_to_its_run(cli, corpora, tmp_path, is_known):
    account = tmp_path / "account"
    account.mkdir()
    shutil.copy(corpora / "Inbox.mbox", account)
    shutil.copy(corpora / "Junk.mbox", account / "Quux.mbox")
    cli("train", "--spam", "-", input=SECRET)
    if is_known:  # then the name is all that the next run changes
        cli("train", "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox")
    cli("train", account, "--junk-folder", "Quux")
    export = cli("export").stdout
    cli.database = tmp_path / "imported.db"
    cli("import", input=export)
    cli("forget", "-", input=b"Subject: unknown\n\ntext")
    assert "Quux" in cli("status").stdout
    (report,) = cli.read_records("undo")
    assert (report["junk_folders"], report["removed"]) == (["Quux"], 0 if is_known else 175)
    assert cli.read_records("status")[0]["junk_folders"] == []
    assert "--junk-folder Quux" in cli("redo").stdout
    assert cli("export").stdout == export


@pytest.mark.parametrize(
    "text",
    ["ZED@clinic", "ju\u0308rgen", "Xylophonic res", "quetzalcoatl  sleeps", "STRASSE (100%)"],
)
def test_forget_matches_the_sender_the_subject_and_the_body(cli, sample_filter, text):
    export = cli("export").stdout
    sample_filter.learn(SECRET, "ham")
    result = cli("forget", "--match", text, input="y\n")
    assert "xylophonic results" in result.stderr
    assert "Forgot 1 message." in result.stdout
    assert (cli("export").stdout, has_trace(cli)) == (export, False)


@pytest.mark.parametrize("answer", ["", "\n", "n\n"])
def test_forget_erases_no_match_without_confirmation(cli, sample_filter, answer):
    sample_filter.learn(SECRET, "ham")
    content = cli.database.read_bytes()
    assert "--yes" in cli("forget", "--match", "zed@", input=answer, status=1).stderr
    assert cli.database.read_bytes() == content


@pytest.mark.parametrize("text", [".*", "quetzal%", "\udcff"])
def test_the_text_to_match_is_no_pattern(cli, sample_filter, text):
    sample_filter.learn(SECRET, "ham")
    assert "No stored message" in cli("forget", "--match", text).stdout
    assert sample_filter.status().documents == {"ham": 89, "spam": 87}


def test_forget_needs_a_path_or_some_text(cli, sample_filter):
    assert "--match" in cli("forget", status=2).stderr
    assert "must contain some text" in cli("forget", "--match", " ", "--yes", status=1).stderr


@pytest.mark.parametrize("arguments", [["-"], ["--match", "quetzal", "--yes"]])
def test_forget_erases_a_message_from_undone_runs(cli, sample_filter, sample, arguments):
    sample_filter.learn([SECRET, sample["New"][0]], "ham")
    sample_filter.learn(SECRET, "spam")
    sample_filter.undo()
    sample_filter.undo()
    (report,) = cli.read_records("forget", *arguments, input=SECRET)
    assert (report["forgotten"], report["undone"], report["unknown"]) == (0, 1, 0)
    assert not has_trace(cli)
    assert sample_filter.redo().added == 1
    cli("redo", status=1)


def test_undoing_a_correction_restores_the_scores_without_a_fit(tmp_path, monkeypatch):
    generator, spamfilter = Random(0), SpamFilter(tmp_path / "large.db", Settings())

    def make_texts(first_word, count):
        words = [f"word{number}" for number in range(first_word, first_word + 900)]
        return [" ".join(generator.choices(words, k=12)) for _ in range(count)]

    spamfilter.learn(make_texts(0, 1100), "spam")
    spamfilter.learn(ham := make_texts(600, 1100), "ham")
    corrections = [make_texts(0, 2), ham[0], make_texts(600, 1)]
    probes = [*corrections[0], *ham[:5], *corrections[-1]]
    states = [(get_scores(spamfilter, probes), 0)]
    with monkeypatch.context() as patch:
        patch.delattr(fit, "fit_model")
        for contents, label in zip(corrections, ["ham", "spam", "spam"], strict=True):
            spamfilter.learn(contents, label)
            states.append((get_scores(spamfilter, probes), spamfilter.status().pending))
        for operation, expected_states in (
            (spamfilter.undo, states[-2::-1]),
            (spamfilter.redo, states[1:]),
        ):
            for expected in expected_states:
                operation()
                assert (get_scores(spamfilter, probes), spamfilter.status().pending) == expected
    spamfilter.train(refit=True)  # the correction is now part of the fit, so undoing it refits
    spamfilter.undo()
    scores = get_scores(spamfilter, probes)
    spamfilter.train(refit=True)
    assert get_scores(spamfilter, probes) == scores
