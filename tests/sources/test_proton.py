import json
import shutil
from pathlib import Path

import pytest

LABEL_IDS = {
    "archived": ["6", "5"],
    "custom": ["x==", "5"],
    "draft": ["1", "8", "5"],
    "inbox": ["0", "5", "10"],
    "sent": ["2", "6", "5"],
    "spam": ["4", "5"],
    "trash": ["3", "5"],
}
ROLES = [None, "Junk", "Drafts", "Inbox", "Sent", "Junk", "Trash"]


@pytest.fixture
def export(write_tree, mail):
    files = {"labels.json": json.dumps({"Version": 1, "Payload": [{"ID": "x==", "Name": "Junk"}]})}
    for name, label_ids in LABEL_IDS.items():
        payload = {"ID": name, "LabelIDs": label_ids, "Unread": int(name == "spam")}
        files[f"{name}.metadata.json"] = json.dumps({"Version": 1, "Payload": payload})
        files[f"{name}.eml"] = mail.make_message(name)
    return write_tree(files, "nora@proton.me/mail_20270105_100000")


@pytest.mark.parametrize("archive_format", [None, "zip", "gztar"])
def test_roles_and_read_flags_come_from_the_metadata(read, export, archive_format):
    path = shutil.make_archive(export, archive_format, export) if archive_format else export
    assert read.list_roles(path) == list(zip(LABEL_IDS, ROLES, strict=True))
    assert [document.is_read for document in read(path)] == [n != "spam" for n in LABEL_IDS]
    assert not read.warnings


@pytest.mark.parametrize("is_parent", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [([], {"ham": 2, "spam": 2}), (["--ham"], {"ham": 2}), (["--spam"], {"spam": 2})],
)
def test_an_export_is_trained_as_an_account(cli, export, is_parent, options, expected):
    (report,) = cli.read_records("train", *options, export.parent if is_parent else export)
    assert report["documents"] == expected


@pytest.mark.parametrize("content", [None, "{", "[]", '{"Payload": {"LabelIDs": 4}}'])
def test_a_message_in_an_unknown_folder_is_not_learned(cli, export, content):
    path = export / "spam.metadata.json"
    path.write_text(content) if content else path.unlink()
    result = cli("train", "--ham", export)
    assert "spam.metadata.json is missing or corrupt" in result.stderr
    assert cli.read_records("train", "--ham", export)[0]["documents"] == {"ham": 2}


def test_an_export_in_a_stream_is_rejected(cli, export):
    data = Path(shutil.make_archive(export, "tar", export)).read_bytes()
    assert "Proton export in a stream" in cli("train", "--ham", "-", input=data, status=1).stderr


@pytest.mark.parametrize("labels", ['{"a.eml": "ham"}', "[]", '["ham"]'])
def test_another_labels_file_has_no_effect(read, write_tree, mail, labels):
    root = write_tree({"a.eml": mail.make_message("a"), "labels.json": labels})
    assert read.list_roles(root) == [("a", None)]
