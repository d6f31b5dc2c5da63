import pytest


def write_message(directory, name, subject):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / name).write_text(f"From: a@example.com\nSubject: {subject}\n\nabout {subject}\n")
    return directory / name


def test_an_option_takes_every_path_up_to_the_next(cli, tmp_path):
    a, b, c, d, e = (write_message(tmp_path, f"{name}.eml", name) for name in "abcde")
    cli(
        "train",
        f"--spam={a}",
        b,
        "--label",
        "Work",
        c,
        d,
        "--label",
        " work",
        "-",
        "--ham",
        e,
        input=b"Subject: f\n\nf",
    )
    assert cli.read_records("status")[0]["documents"] == {"spam": 2, "Work": 3, "ham": 1}


@pytest.mark.parametrize("arguments", [["--spam"], ["--spam", "--ham", "x"], ["--label", "x"], []])
def test_a_missing_path_is_a_usage_error(cli, arguments):
    cli("train", *arguments, status=2)
    assert not cli.database.exists()


def test_one_class_alone_succeeds_with_a_hint(cli, corpora):
    assert "--ham" in cli("train", "--spam", corpora / "Junk.mbox").stderr
    (line,) = cli("classify", corpora / "New.mbox", status=1).stderr.splitlines()
    assert "Only spam is learned" in line


def test_a_message_given_both_labels_is_reported_and_not_learned(cli, tmp_path):
    write_message(tmp_path / "bad", "1.eml", "pills")
    both = (
        write_message(tmp_path / "bad", "2.eml", "secretword"),
        write_message(tmp_path / "good", "3.eml", "secretword"),
    )
    result = cli("train", "--spam", tmp_path / "bad", "--ham", tmp_path / "good")
    assert all(str(path) in result.stderr for path in both)
    assert cli.read_records("status")[0]["documents"] == {"spam": 1}
    assert b"secretword" not in cli.database.read_bytes()


def test_another_label_moves_a_message(cli, tmp_path):
    message = write_message(tmp_path, "1.eml", "news")
    cli("train", "--spam", message)
    (report,) = cli.read_records("train", "--ham", message)
    assert (report["new"], report["moved"], report["documents"]) == (0, 1, {"ham": 1})


def test_a_wrong_path_is_found_before_anything_is_learned(cli, corpora):
    result = cli("train", "--spam", corpora / "Junk.mbox", "--ham", "nowhere.mbox", status=1)
    assert result.stderr == "Error: nowhere.mbox does not exist; check the path.\n"
    assert not cli.database.exists()


def test_the_model_is_remembered_and_changed_settings_refit(cli, corpora, tmp_path):
    cli("train", "--model", "bernoulli", "--spam", corpora / "Junk.mbox")
    cli("train", "--ham", corpora / "Inbox.mbox")
    (tmp_path / "c.toml").write_text("[features]\nstemmer = 'English'")
    config = "--config", tmp_path / "c.toml"
    (before,) = cli.read_records(*config, "status")
    assert (before["model"], before["changed_settings"]) == ("bernoulli", ["stemmer"])
    cli(*config, "train", "--ham", corpora / "Inbox.mbox")
    (after,) = cli.read_records(*config, "status")
    assert after["changed_settings"] == []
    assert after["terms"] < before["terms"]


def test_status_of_nothing_creates_nothing(cli):
    (status,) = cli.read_records("status")
    assert (status["documents"], status["unlabeled"]) == ({}, 0)
    assert not cli.database.exists()


def test_status_shows_the_top_words_of_each_class(cli, tmp_path):
    for label, word in (("spam", "pills"), ("ham", "lunch")):
        for number in range(12):
            write_message(tmp_path / label, f"{number}.eml", f"{word} {number}")
    cli("train", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
    top_words = cli.read_records("status")[0]["telling"]
    assert (top_words["spam"][0], top_words["ham"][0]) == ("pills", "lunch")
