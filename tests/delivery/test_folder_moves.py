import pytest

from spamfilter.delivery.folder_moves import choose_move_label


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("INBOX", "Junk", "spam"),
        ("Archive", "INBOX/Spam", "spam"),
        ("Trash", "Courrier indésirable", "spam"),
        ("Junk", "INBOX", "ham"),
        ("INBOX.Junk E-mail", "Work/Invoices", "ham"),
        ("Junk", "Deleted Items", None),
        ("Junk", "Deleted Messages", None),
        ("Junk", "Spam", None),
        ("Junk", "Papierkorb/2026", None),
        ("Junk", "Gel&APY-schte Elemente", None),
        ("Junk", "Drafts", None),
        ("INBOX", "Work/Bulk", None),
        ("INBOX", "Junk/NotSpam", None),
        ("INBOX", "Trash", None),
        ("Trash", "INBOX", None),
    ],
)
def test_the_roles_of_the_folders_decide_the_label(source, target, expected):
    assert choose_move_label(source, target) == expected
