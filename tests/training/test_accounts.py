import shutil
import zipfile

import pytest


def make_message(name, labels=""):
    header = f"X-Gmail-Labels: {labels}\n" if labels else ""
    return f"{header}From: a@example.com\nSubject: {name}\n\nabout {name}\n"


def make_mbox(*messages):
    return "".join(f"From - Mon Jan  5 10:00:00 2026\n{text}\n" for text in messages)


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def train_by_folder(cli, *arguments):
    (report,) = cli.read_records("train", *arguments)
    return {(row["folder"], row["label"]): row["count"] for row in report["folders"]}


def test_a_thunderbird_profile_with_gmail(cli, tmp_path):
    account, gmail = "ImapMail/imap.example.com", "ImapMail/imap.example.com/[Gmail].sbd"
    files = {
        "prefs.js": "// settings",
        f"{account}/INBOX": make_mbox(make_message("a"), make_message("b")),
        f"{account}/INBOX.msf": "// <!-- <mdb:mork",
        f"{gmail}/Alle Nachrichten": make_mbox(
            make_message("a"), make_message("kept"), make_message("mine")
        ),
        f"{gmail}/Gesendet": make_mbox(make_message("mine")),
        f"{gmail}/Spam": make_mbox(make_message("pills")),
        "Mail/Local Folders/Papierkorb": make_mbox(make_message("old")),
    }
    folders = train_by_folder(cli, write_files(tmp_path / "x.default", files))
    assert cli.read_records("status")[0]["documents"] == {"ham": 3, "spam": 1}
    assert folders[f"{gmail}/Spam", "spam"] == folders[f"{gmail}/Gesendet", None] == 1
    assert folders[f"{account}/INBOX", "ham"] == 2


@pytest.mark.parametrize(
    ("folder", "options"),
    [(".&BCEEPwQwBDw-", []), (".INBOX.M&APw-ll", ["--junk-folder", "Inbox/Müll"])],
)
def test_a_maildir_tree(cli, tmp_path, folder, options):
    files = {
        "cur/1.a.b:2,S": make_message("a"),
        f"{folder}/new/2.a.b": make_message("pills"),
        ".Sent/cur/3.a.b:2,": make_message("c"),
    }
    folders = train_by_folder(cli, write_files(tmp_path / "Maildir", files), *options)
    junk = f"{folder} (Junk)" if options else folder
    assert folders == {("Maildir", "ham"): 1, (junk, "spam"): 1, (".Sent", None): 1}


def test_a_takeout_archive(cli, tmp_path):
    labels = ["Inbox,Opened", "Archived", "Spam,Unread", "Sent", "Trash", "Chat", "Nonsense"]
    with zipfile.ZipFile(tmp_path / "takeout.zip", "w") as archive:
        archive.writestr(
            "Takeout/Mail/All.mbox", make_mbox(*(make_message(name, name) for name in labels))
        )
    output = cli("train", tmp_path / "takeout.zip", "--junk-folder", "nonsense").stdout
    assert "2  spam      Takeout/Mail/All.mbox (Junk)" in output
    assert "has learned 2 ham, 2 spam" in output


def test_without_a_junk_folder_it_stops_and_says_how_to_name_one(cli, tmp_path):
    root = write_files(
        tmp_path / "mail",
        {"Inbox": make_mbox(make_message("a")), "Rubbish": make_mbox(make_message("b"))},
    )
    assert "--junk-folder NAME" in cli("train", root, status=1).stderr
    assert cli.read_records("status")[0]["documents"] == {}
    assert train_by_folder(cli, root, "--junk-folder", "rubbish")["Rubbish (Junk)", "spam"] == 1


def test_a_named_junk_folder_must_exist_and_is_remembered(cli, tmp_path):
    files = {name: make_mbox(make_message(name)) for name in ("Inbox", "Junk", "Werbung")}
    root = write_files(tmp_path / "mail", files)
    assert "called Werbun;" in cli("train", root, "--junk-folder", "Werbun", status=1).stderr
    cli("train", root, "--junk-folder", "Werbung")
    assert cli.read_records("train", root)[0]["documents"] == {"ham": 1, "spam": 2}


@pytest.fixture
def account_with_named_junk(cli, tmp_path):
    """An account whose junk folder the database knows, though it has learned none of its mail."""
    files = {
        name: make_mbox(make_message(name), make_message(name * 2)) for name in ("Inbox", "Rubbish")
    }
    root = write_files(tmp_path / "mail", files)
    cli("train", root, "--junk-folder", "Rubbish")
    cli("forget", root)
    return root


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--ham"], {"ham": 2}),
        (["--spam"], {"spam": 2}),
        (["--junk-folder=Rubbish", "--ham"], {"ham": 2}),
    ],
)
def test_a_named_junk_folder_applies_under_every_option(
    cli, account_with_named_junk, options, expected
):
    assert train_and_count(cli, *options, account_with_named_junk) == expected


def test_a_named_junk_folder_given_directly_keeps_the_given_label(cli, account_with_named_junk):
    assert train_and_count(cli, "--ham", account_with_named_junk / "Rubbish") == {"ham": 2}


def test_a_named_junk_folder_applies_in_evaluate_and_after_import(
    cli, account_with_named_junk, tmp_path
):
    assert cli.read_records("evaluate", account_with_named_junk)[0]["support"] == {
        "ham": 2,
        "spam": 2,
    }
    cli("train", "--unlabeled", "-", input=make_message("other"))  # an export needs a document
    exported = cli("export").stdout
    cli.database = tmp_path / "copy.db"
    cli("import", input=exported)
    assert train_and_count(cli, account_with_named_junk) == {"ham": 2, "spam": 2}


@pytest.mark.parametrize("option", [[], ["--ham"]])
def test_thunderbirds_feeds_are_not_received_mail(cli, pack_files, option):
    folders = ["host/Inbox", "host/Junk", "host/Feeds", "Feeds/Blog", "Feeds-1/News.sbd/World"]
    profile = pack_files(
        {"prefs.js": "//", **make_mailboxes(*(f"Mail/{name}" for name in folders))}
    )
    (report,) = cli.read_records("train", *option, profile)
    assert (report["documents"]["ham"], report["left_out"]["Feeds"]) == (2, 2)


def test_a_junk_word_in_a_path_is_not_enough_to_be_learned_as_spam(cli, tmp_path):
    names = [".Junk", ".INBOX.Spam", ".Work.Bulk", ".Junk.NotSpam", "."]
    root = write_files(
        tmp_path / "Maildir", {f"{name}/cur/1.a.b:2,": make_message(name) for name in names}
    )
    labels = dict(list(train_by_folder(cli, root)))
    assert [labels[name] for name in names[:4]] == ["spam", "spam", None, None]


def test_the_users_own_gmail_labels_have_no_role(cli, tmp_path):
    labels = ["Spam", "Archived,Bulk", "Inbox,Templates"]
    write_files(tmp_path, {"all.mbox": make_mbox(*(make_message(name, name) for name in labels))})
    assert cli.read_records("train", tmp_path / "all.mbox")[0]["documents"] == {"ham": 2, "spam": 1}


def test_inbox_can_be_the_name_of_a_class(cli, tmp_path):
    root = write_files(
        tmp_path / "sorted", {"inbox/1.eml": make_message("a"), "offers/1.eml": make_message("b")}
    )
    assert cli.read_records("train", root)[0]["documents"] == {"inbox": 1, "offers": 1}


def make_mailboxes(*names):
    """Return one message for each name: as a file in a Maildir, or else as an mbox."""
    return {
        f"{name}/1.a.b:2," if name.endswith("cur") else name: make_mbox(make_message(name))
        for name in names
    }


def train_and_count(cli, *arguments):
    return cli.read_records("train", *arguments)[0]["documents"]


@pytest.fixture(params=["directory", "zip", "gztar"])
def pack_files(request, tmp_path):
    """A function that writes files into a directory, or into an archive of that directory."""

    def pack_files(files):
        root = write_files(tmp_path / "given", files)
        if request.param == "directory":
            return root
        return shutil.make_archive(root, request.param, tmp_path, "given")

    return pack_files


@pytest.mark.parametrize(
    ("names", "ham_count"),
    [
        (["cur", ".Junk/cur", ".Sent/cur"], 1),
        (["cur", ".Junk/cur"], 1),
        (["cur", "Spam/cur", "Work/cur"], 2),
        (["cur", ".Junk/cur", ".Junk.NotSpam/cur"], 1),
        (["Archive", "Junk", "Sent"], 1),
    ],
)
def test_spam_on_a_whole_account_takes_only_junk(cli, pack_files, names, ham_count):
    account = pack_files(make_mailboxes(*names))
    assert train_and_count(cli, "--spam", account) == {"spam": 1}
    assert train_and_count(cli, "--spam", account, "--ham", account) == {
        "ham": ham_count,
        "spam": 1,
    }


@pytest.mark.parametrize(
    "names",
    [
        ["cur", ".2019/cur"],
        ["2019", "2020"],
        ["cur", ".Trash/cur"],
        ["spam/2019", "spam/2020"],
        ["spam.mbox", "spam_2.mbox", "phishing.mbox"],
    ],
)
def test_spam_on_a_collection_keeps_the_given_label(cli, pack_files, names):
    assert train_and_count(cli, "--spam", pack_files(make_mailboxes(*names))) == {
        "spam": len(names)
    }


def test_spam_on_what_may_be_an_account_is_rejected(cli, pack_files):
    account = pack_files(make_mailboxes("Archive.mbox", "Spam.mbox"))
    assert "Archive.mbox, which may be good" in cli("train", "--spam", account, status=1).stderr
    assert train_and_count(cli, "--spam", account, "--ham", account) == {"ham": 1, "spam": 1}


@pytest.mark.parametrize("names", [["cur", ".Sent/cur"], ["Inbox", "Work"]])
def test_spam_on_an_account_without_junk_is_rejected(cli, pack_files, names):
    output = cli("train", "--spam", pack_files(make_mailboxes(*names)), status=1).stderr
    assert "looks like a whole account" in output


def test_an_empty_junk_folder_does_not_make_the_inbox_spam(cli, tmp_path):
    root = write_files(tmp_path / "Maildir", make_mailboxes("cur"))
    (root / ".Junk/cur").mkdir(parents=True)
    cli("train", "--spam", root, status=1)
    assert train_and_count(cli, "--spam", root / "cur") == {"spam": 1}


@pytest.mark.parametrize(
    "names",
    [
        ["Maildir/cur", "Maildir/.Junk/cur", "Maildir/.Sent/cur"],
        ["V10/A/INBOX.mbox/mbox", "V10/A/Junk.mbox/mbox", "V10/A/Sent Messages.mbox/mbox"],
        ["host/INBOX", "host/[Gmail].sbd/Spam", "host/[Gmail].sbd/Bin"],
        ["home/Inbox/cur", "home/Junk/cur", "work/Trash/cur"],
    ],
)
def test_a_folder_above_an_account_is_an_account(cli, pack_files, names):
    assert train_and_count(cli, pack_files(make_mailboxes(*names))) == {"ham": 1, "spam": 1}


@pytest.mark.parametrize(
    "names",
    [
        ["work/cur", "family/cur"],
        ["work/Inbox.mbox", "family/Inbox.mbox"],
        ["bad/spam.mbox", "good/Inbox.mbox"],
        ["spam/cur", "work/cur", "work/.Sent/cur"],
    ],
)
def test_classes_may_be_maildirs_or_hold_mailboxes(cli, tmp_path, names):
    classes = train_and_count(cli, write_files(tmp_path / "corpus", make_mailboxes(*names)))
    assert set(classes) == {name.partition("/")[0] for name in names}


def test_a_folder_named_for_spam_is_not_taken_for_ham(cli, pack_files):
    account = pack_files(make_mailboxes("Inbox", "Junk", "Old spam", "Not spam"))
    assert train_and_count(cli, account) == {"ham": 2, "spam": 1}


@pytest.mark.parametrize("option", [[], ["--ham"], ["--unlabeled"]])
@pytest.mark.parametrize(
    "files",
    [
        {
            "Takeout/Keep/note.txt": "my secret",
            "Takeout/Keep/letter.txt": "To: the bank\n\nmy secret",
            "Takeout/Mail/All.mbox": make_mbox(
                make_message("a", "Archived"), make_message("b", "Spam")
            ),
        },
        {"notes.txt": "my secret", **make_mailboxes("Mail/host/Inbox", "Mail/host/Junk")},
    ],
)
def test_an_account_contributes_only_mail(cli, pack_files, files, option):
    (report,) = cli.read_records("train", *option, pack_files(files))
    assert report["left_out"]["not mail"] == sum(name.endswith(".txt") for name in files)
    assert "secret" not in cli("export", "-").stdout


def test_texts_beside_mail_are_learned_and_forgotten(cli, tmp_path):
    files = {"kept/a.eml": make_message("a"), "kept/note.txt": "hello", **make_mailboxes("Inbox")}
    root = write_files(tmp_path / "all", files)
    assert train_and_count(cli, "--ham", root / "kept") == {"ham": 2}
    assert cli.read_records("forget", root)[0]["forgotten"] == 2


def test_one_message_named_alone_is_ham_whatever_its_label(cli, tmp_path):
    write_files(tmp_path, {"one.mbox": make_mbox(make_message("a", "Spam"))})
    assert train_and_count(cli, "--ham", tmp_path / "one.mbox") == {"ham": 1}


def test_a_mailbox_without_learnable_mail_says_what_to_do(cli, tmp_path):
    write_files(
        tmp_path, {"two.mbox": make_mbox(make_message("a", "Spam"), make_message("b", "Spam"))}
    )
    output = cli("train", "--ham", tmp_path / "two.mbox")
    assert "learned nothing" in output.stdout
    assert "such as Junk.mbox" in output.stderr
    renamed = (tmp_path / "two.mbox").rename(tmp_path / "Junk.mbox")
    assert train_and_count(cli, "--ham", renamed) == {"ham": 2}
