"""`train` and `sort` against each large provider's behavior."""

import time

import pytest
from delivery.sorting import providers
from delivery.sorting.dovecot import PASSWORD

from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name

_LAST_YEAR = time.time() - 365 * 86_400


@pytest.fixture(autouse=True)
def _shorten_retry_delays(monkeypatch):
    monkeypatch.setattr("spamfilter.sources.imap.session._RETRY_DELAYS_SECONDS", (0, 0))
    monkeypatch.setattr("spamfilter.delivery.sorting.move_recovery._RETRY_DELAY_SECONDS", 0)


@pytest.mark.parametrize("status", [b"TAG BAD", b"TAG NO", b"* BYE"])
@pytest.mark.parametrize("pattern", [rb"BODY\.PEEK", rb"RFC822\.SIZE", b"LOGIN", b"EXAMINE"])
def test_throttled_read_waits_and_resumes(
    cli, count_learned, imap, start_provider, spam, status, pattern
):
    imap.deliver_messages(*spam[:6], folder="Junk")
    proxy = start_provider(providers.MicrosoftProxy, status=status, pattern=pattern)
    assert "waiting" in cli("train", "--spam", f"{imap.location}/Junk").stderr
    assert (count_learned(), proxy.early_request_count) == ({"spam": 6}, 0)


@pytest.mark.parametrize("pattern", [b"UID MOVE", b"STATUS", b"UID SEARCH"])
def test_throttled_sort_waits_and_moves(run_sort, imap, start_provider, spam, pattern):
    imap.deliver_messages(*spam[:3])
    proxy = start_provider(providers.MicrosoftProxy, pattern=pattern)
    run_sort(imap, "--all", "--yes")
    assert (imap.list_messages("Junk"), proxy.early_request_count) == (spam[:3], 0)


@pytest.mark.parametrize(
    "response",
    [b"TAG NO Server busy.", b"TAG OK Done.", b"TAG NO Suggested Backoff Time: 1 milliseconds"],
)
def test_incomplete_read_fails_and_implies_no_move(
    cli, run_sort, count_learned, imap, start_provider, spam, response
):
    imap.deliver_messages(*spam[:8], folder="Junk", flags="S", arrival_time=_LAST_YEAR)
    proxy = start_provider(providers.RefusingProxy, pattern=rb"BODY\.PEEK", response=response)
    cli("train", "--spam", f"{imap.location}/Junk", status=1)
    cli("sort", imap.location, status=1)
    proxy.refusal_count = 0
    assert (run_sort(imap), run_sort(imap), count_learned()) == ([], [], {})


def test_old_junk_that_becomes_readable_is_not_the_users_move(run_sort, imap, proxy, spam):
    imap.deliver_messages(*spam[:2], folder="Junk", flags="S", arrival_time=_LAST_YEAR)
    proxy.corrupt_uid = 1
    run_sort(imap)
    proxy.corrupt_uid = None
    assert run_sort(imap) == []


def test_sporadically_refused_fetch_is_retried(cli, imap, start_provider, spam):
    imap.deliver_messages(spam[0])
    response = b"TAG NO [UNAVAILABLE] UID FETCH Server error while fetching messages"
    start_provider(providers.RefusingProxy, pattern=b"BODY", response=response, refusal_count=1)
    assert len(cli.read_records("classify", imap.location)) == 1


def test_folder_larger_than_the_message_limit_is_read_completely(cli, imap, start_provider, spam):
    imap.deliver_messages(*spam[:3])
    imap.deliver_messages(spam[3], flags="T")
    imap.deliver_messages(*spam[4:14])
    expected = [record["score"] for record in cli.read_records("classify", imap.location)]
    start_provider(providers.YahooProxy)
    assert [record["score"] for record in cli.read_records("classify", imap.location)] == expected
    assert len(expected) == 13


def test_truncated_listing_is_an_error(cli, imap, start_provider, spam):
    imap.deliver_messages(*spam[:3])
    start_provider(
        providers.RefusingProxy, pattern=b"SEARCH", response=b"* SEARCH 3\r\nTAG OK Done."
    )
    assert "lists only" in cli("classify", imap.location, status=1).stderr


@pytest.mark.parametrize("has_equal_sizes", [False, True])
def test_rescue_is_learned_despite_a_wrong_copyuid(
    cli, run_sort, imap, start_provider, spam, has_equal_sizes
):
    size = max(map(len, spam[:2])) + 200
    messages = [
        message + b" " * (size - len(message) - message.count(b"\n")) * has_equal_sizes + b"\n"
        for message in spam[:2]
    ]
    imap.deliver_messages(*messages, arrival_time=time.time())
    start_provider(providers.YahooProxy)
    assert run_sort(imap, "--all", "--yes") == ["junk", "junk"]
    imap.move_message(messages[0], "Junk", "Archive")
    assert run_sort(imap) == ["learn ham"]


def test_server_that_needs_id_and_omits_uidnext_is_sorted(run_sort, imap, start_provider, spam):
    imap.deliver_messages(*spam[:2])
    start_provider(providers.NetEaseProxy)
    assert run_sort(imap, "--all", "--yes") == ["junk", "junk"]
    imap.move_message(spam[0], "Junk", "Archive")
    assert run_sort(imap) == ["learn ham"]


@pytest.mark.parametrize(
    ("response", "expected_error"),
    [
        (b"[ALERT] Application-specific password required: (Failure)", "requires an app password"),
        (b"[ALERT] Too many simultaneous connections. (Failure)", "too many simultaneous"),
        (b"[ALERT] Please log in via your web browser (Failure)", "with a web browser"),
        (b"[ALERT] Your account is not enabled for IMAP use.", "enable IMAP"),
        (b"AuthFailed:LogonDenied-BasicAuthBlocked", "only OAuth"),
        (b"[AUTHENTICATIONFAILED] Invalid credentials", "rejected the password"),
    ],
)
def test_refused_login_is_reported_with_its_cause(
    cli, imap, start_provider, response, expected_error
):
    response = b"TAG NO %s %s" % (response, PASSWORD.encode())
    start_provider(providers.RefusingProxy, pattern=b"LOGIN", response=response)
    (line,) = cli("classify", imap.location, status=1).output.splitlines()
    assert expected_error in line
    assert PASSWORD not in line


def test_password_is_not_sent_if_login_is_disabled(cli, imap, start_provider):
    proxy = start_provider(providers.ProviderProxy, added_capabilities=b" LOGINDISABLED")
    assert "only OAuth" in cli("classify", imap.location, status=1).stderr
    assert {command.split()[0] for command in proxy.commands} <= {b"CAPABILITY"}


@pytest.mark.parametrize("name", ["İstenmeyen", "İSTENMEYEN", "İstenmeyen E-posta", "Önemsiz"])
def test_turkish_junk_folder_is_recognized(run_sort, imap, spam, name):
    imap.client.rename_folder("Junk", name)
    imap.deliver_messages(spam[0])
    run_sort(imap, "--all", "--yes")
    assert (get_role_from_name(name), imap.list_messages(name)) == (FolderRole.JUNK, [spam[0]])
