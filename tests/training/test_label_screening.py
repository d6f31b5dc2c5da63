"""Inferred labels that would teach the filter its own mistakes are left out."""

import re

import pytest

from spamfilter import SpamFilter

UNREAD, SUSPECT = "unread and not clearly good", "probably mislabeled"
JUNKED = "junked by spamfilter filter or serve"
EMLX_PLIST = b'<?xml version="1.0"?>\n<plist><key>flags</key><integer>%d</integer></plist>\n'


def make_copy(message):
    """Return a message that is not yet learned, and differs from `message` in one word."""
    message = re.sub(rb"(?im)^(message-id: *<)", rb"\1copy.", message)
    return re.sub(rb"(?m)^Subject: ", b"Subject: again ", message, count=1)


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_maildir(path, entries, unread_name="new/{}.a.host"):
    for index, (message, is_read) in enumerate(entries):
        write_file(path / ("cur/{}.a.host:2,S" if is_read else unread_name).format(index), message)
    (path / "cur").mkdir(exist_ok=True)
    return path


def write_mbox(path, entries, read_header=b"", unread_header=b""):
    messages = ((read_header if is_read else unread_header) + m for m, is_read in entries)
    separator = b"From - Mon Jan  5 10:00:00 2026\n"
    return write_file(path, b"".join(separator + message + b"\n" for message in messages))


def write_mh(path, entries):
    for number, (message, _) in enumerate(entries, 1):
        write_file(path / str(number), message)
    unseen = [number for number, (_, is_read) in enumerate(entries, 1) if not is_read]
    write_file(path / ".mh_sequences", b"cur: 1\nunseen: %d\n %d-%d\n" % (*unseen[:2], unseen[-1]))
    return path


def write_emlx(path, entries):
    for index, (message, is_read) in enumerate(entries):
        content = b"%d\n%s" % (len(message), message) + EMLX_PLIST % is_read
        write_file(path / "Messages" / f"{index}.emlx", content)
    return path


def write_thunderbird_maildir(path, entries):
    for index, (message, is_read) in enumerate(entries):
        write_file(path / "cur" / f"{index}.eml", b"X-Mozilla-Status: 000%d\n" % is_read + message)
    return path


STORES = {
    "maildir new": write_maildir,
    "maildir flags": lambda *args: write_maildir(*args, "cur/{}.a.host:2,"),
    "mh": write_mh,
    "emlx": write_emlx,
    "thunderbird maildir": write_thunderbird_maildir,
    "thunderbird": lambda *args: write_mbox(
        *args, b"X-Mozilla-Status: 0001\n", b"X-Mozilla-Status: 0000\nStatus: RO\n"
    ),
    "mutt": lambda *args: write_mbox(*args, b"Status: RO\n", b"Status: O\n"),
    "mutt appended": lambda *args: write_mbox(*args, b"Status: RO\n"),
    "gmail": lambda *args: write_mbox(
        *args, b"X-Gmail-Labels: Inbox,Opened\n", b"X-Gmail-Labels: Inbox,Opened,Unread\n"
    ),
    "gmail german": lambda *args: write_mbox(
        *args, b"X-Gmail-Labels: Posteingang\n", b"X-Gmail-Labels: Posteingang,Ungelesen\n"
    ),
}


@pytest.fixture
def trained_copy(cli, trained_cli):
    cli("import", "-", input=trained_cli("export").stdout)
    return cli


@pytest.fixture
def arrivals(sample):
    """(message, is_read): one read spam, then three unread spams and two unread good messages."""
    messages = map(make_copy, sample["Junk"][:4] + sample["Inbox"][:2])
    return [(message, index == 0) for index, message in enumerate(messages)]


@pytest.mark.parametrize("store", STORES)
def test_unread_mail_is_ham_only_if_the_model_says_so(trained_copy, arrivals, tmp_path, store):
    path = STORES[store](tmp_path / "mail", arrivals)
    (report,) = trained_copy.read_records("train", "--ham", path)
    assert (report["new"], report["left_out"]) == (3, {UNREAD: 3})


def test_plain_files_and_corpora_are_taken_as_told(trained_copy, arrivals, tmp_path):
    for index, (message, _) in enumerate(arrivals):
        write_file(tmp_path / "saved" / f"{index}.eml", b"Status: O\n" + message)
    write_maildir(tmp_path / "corpus" / "ham", arrivals)
    plain_mbox = write_mbox(tmp_path / "plain", arrivals)
    for arguments in (["--ham", tmp_path / "saved"], ["--ham", plain_mbox], [tmp_path / "corpus"]):
        (report,) = trained_copy.read_records("train", *arguments)
        assert (report["new"], report["left_out"]) == (6, {})
        SpamFilter(trained_copy.database).undo()


def test_an_unread_message_that_is_named_alone_is_learned(trained_copy, arrivals, tmp_path):
    path = write_maildir(tmp_path / "mail", arrivals) / "new" / "1.a.host"
    assert trained_copy.read_records("train", "--ham", path)[0]["new"] == 1


def test_a_read_copy_counts_for_an_unread_one(trained_copy, arrivals, tmp_path):
    path = write_maildir(tmp_path / "mail", [(arrivals[0][0], True), (arrivals[0][0], False)])
    (report,) = trained_copy.read_records("train", "--ham", path)
    assert (report["new"], report["left_out"]) == (1, {})


def write_account(path, inbox_entries, junk_messages):
    write_maildir(path / ".Junk", [(message, False) for message in junk_messages])
    return write_maildir(path, inbox_entries)


def test_a_first_run_judges_unread_mail_by_the_rest_of_the_account(cli, sample, tmp_path):
    inbox = [(message, index < 80) for index, message in enumerate(sample["Inbox"])]
    inbox += [(message, False) for message in sample["Junk"][67:]]
    account = write_account(tmp_path / "Maildir", inbox, sample["Junk"][:67])
    (report,) = cli.read_records("train", account)
    counts = {(row["folder"], row["label"]): row["count"] for row in report["folders"]}
    assert counts["Maildir", None] == report["left_out"][UNREAD]
    assert counts["Maildir", "ham"] == report["documents"]["ham"] > 80
    results = SpamFilter(cli.database).classify_many(sample["Junk"][67:])
    assert sum(result.verdict == "ham" for result in results) <= 1


def test_a_store_in_which_nothing_was_ever_read_is_learned(cli, sample, tmp_path):
    inbox = [(message, False) for message in sample["Inbox"]]
    (report,) = cli.read_records("train", write_account(tmp_path / "m", inbox, sample["Junk"]))
    assert (report["documents"], report["left_out"]) == ({"ham": 88, "spam": 87}, {})


@pytest.fixture
def noisy_account(sample, tmp_path):
    """An account with four read spams in its inbox, and two good messages in Junk."""
    inbox = [(message, True) for message in sample["Junk"][:4] + sample["Inbox"][2:]]
    return write_account(tmp_path / "Maildir", inbox, sample["Inbox"][:2] + sample["Junk"][4:])


def test_a_first_run_lists_wrong_labels_and_later_runs_leave_them_out(cli, noisy_account):
    (report,) = cli.read_records("train", noisy_account)
    wrong_labels = {(f"{noisy_account}/cur/{index}.a.host:2,S", "ham") for index in range(4)}
    wrong_labels |= {(f"{noisy_account}/.Junk/new/{index}.a.host", "spam") for index in range(2)}
    listed = {(row["source"], row["label"]) for row in report["suspects"]}
    assert len(listed & wrong_labels) >= 4
    assert len(listed - wrong_labels) <= 1
    assert report["left_out"] == {SUSPECT: len(listed)}
    output = cli("train", noisy_account).stdout
    assert "0 new, 0 moved" in output
    assert all(row["subject"][:60] in output for row in report["suspects"])


def test_suspects_stay_left_out_after_export_and_import(cli, noisy_account, tmp_path):
    suspects = cli.read_records("train", noisy_account)[0]["suspects"]
    exported = cli("export").stdout
    cli.database = tmp_path / "imported.db"
    cli("import", "-", input=exported)
    (report,) = cli.read_records("train", noisy_account)
    assert (report["new"], report["suspects"]) == (0, suspects)


def test_a_suspect_is_learned_once_it_is_moved_or_named(cli, noisy_account):
    suspects = cli.read_records("train", noisy_account)[0]["suspects"]
    moved, named = [row["source"] for row in suspects if row["label"] == "ham"][:2]
    (noisy_account / moved).rename(noisy_account / ".Junk" / "cur" / "moved:2,S")
    assert cli.read_records("train", "--ham", named)[0]["new"] == 1
    (report,) = cli.read_records("train", noisy_account)
    assert (report["new"], len(report["suspects"])) == (1, len(suspects) - 2)


def test_a_later_run_learns_a_move_that_contradicts_the_model(cli, sample, tmp_path):
    inbox = [(message, True) for message in sample["Inbox"]]
    cli("train", account := write_account(tmp_path / "Maildir", inbox, sample["Junk"]))
    write_file(account / ".Junk" / "cur" / "moved:2,S", make_copy(sample["Inbox"][0]))
    (report,) = cli.read_records("train", account)
    assert (report["new"], report["left_out"]) == (1, {})


def test_wrong_labels_in_plain_mailboxes_are_taken_as_told(cli, sample, tmp_path):
    messages = [*sample["Inbox"], make_copy(sample["Junk"][0])]
    ham = write_mbox(tmp_path / "good", [(m, True) for m in messages])
    spam = write_mbox(tmp_path / "bad", [(m, True) for m in sample["Junk"]])
    (report,) = cli.read_records("train", "--ham", ham, "--spam", spam)
    assert (report["new"], report["left_out"]) == (176, {})


def test_mail_that_the_filter_marked_as_spam_teaches_only_when_confirmed(
    trained_copy, sample, tmp_path
):
    marked = trained_copy("filter", input=make_copy(sample["Junk"][0])).stdout_bytes
    missed = trained_copy("filter", input=make_copy(sample["Inbox"][0])).stdout_bytes
    other = b"X-Spam-Status: Yes, score=9.1 required=5.0 tests=NONE\n" + make_copy(
        sample["Junk"][1]
    )
    junk = write_maildir(tmp_path / ".Junk", [(m, True) for m in (marked, missed, other)])
    (report,) = trained_copy.read_records("train", "--spam", junk)
    assert (report["new"], report["left_out"]) == (2, {JUNKED: 1})
    assert trained_copy.read_records("train", "--spam", junk / "cur/0.a.host:2,S")[0]["new"] == 1
    assert trained_copy.read_records("train", "--spam", junk)[0]["left_out"] == {}


@pytest.mark.parametrize(
    ("headers", "left_out"),
    [
        ("Received: by a\r\nX-Spam-Status: Yes, score=9.0\r\n\trequired=5.0 {}\r\n", {JUNKED: 2}),
        ("X-Spam-Report: spamfilter: Yes, score=9.0 required=5.0 {}\n", {JUNKED: 2}),
        ("X-Spam-Prev-Status: Yes, score=9.0 required=5.0 {}\n", {}),
        ("Subject: quoted\n\nX-Spam-Status: Yes, score=9.0 required=5.0 {}\n", {}),
    ],
)
def test_only_the_current_verdict_header_counts(trained_copy, sample, tmp_path, headers, left_out):
    prefix = headers.format("verdict=spam probability=0.9999").encode()
    entries = [(make_copy(message), True) for message in sample["Junk"][:2]]
    junk = write_mbox(tmp_path / "Junk", entries, prefix)
    assert trained_copy.read_records("train", "--spam", junk)[0]["left_out"] == left_out


def test_a_folder_with_one_message_is_still_a_folder(cli, sample, tmp_path):
    cli("train", "--spam", "-", input=sample["Inbox"][0])
    inbox = write_mbox(tmp_path / "Inbox.mbox", [(sample["Inbox"][0], True)])
    assert cli.read_records("train", "--ham", inbox)[0]["kept"] == 1
