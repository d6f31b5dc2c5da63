"""No message is lost, duplicated or mislabeled, wherever a run is interrupted."""

import signal

import pytest

# The capability that the server lacks, and the command at which the connection is dropped.
DISCONNECT_POINTS = [
    (b"NONE", b"UID MOVE"),
    (b"MOVE", b"UID COPY"),
    (b"MOVE", b"UID STORE"),
    (b"MOVE", b"UID EXPUNGE"),
]
KILL_AT_THIRD_RENAME = """
import os, signal
rename, calls = os.rename, []
def rename_then_kill(*paths):
    rename(*paths)
    calls.append(paths)
    if len(calls) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
os.rename = rename_then_kill
"""


@pytest.fixture(autouse=True)
def _skip_retry_delay(monkeypatch):
    """In these tests the server always finishes a command before the connection drops."""
    monkeypatch.setattr("spamfilter.delivery.sorting.move_recovery.sleep", lambda _: None)


@pytest.fixture
def fill_inbox(spam, ham):
    """A function that fills an account after its first run, and returns a final assertion."""

    def fill_inbox(account):
        account.deliver_messages(*spam[:4], spam[0], ham[0])
        account.deliver_messages(ham[1], flags="T")  # a plain EXPUNGE would remove it
        before = account.list_all_entries()

        def assert_sorted():
            assert account.list_messages("Junk") == [spam[0], *spam[:4]]
            assert account.list_all_entries() == before

        return assert_sorted

    return fill_inbox


@pytest.mark.parametrize("after_execution", [False, True])
@pytest.mark.parametrize(
    ("missing_capability", "command"), [*DISCONNECT_POINTS, (b"NONE", b"BODY.PEEK")]
)
def test_sort_recovers_from_a_dropped_connection(
    run_sort, count_learned, imap, proxy, fill_inbox, missing_capability, command, after_execution
):
    proxy.hidden_capabilities.append(missing_capability)
    run_sort(imap)
    assert_sorted = fill_inbox(imap)
    proxy.disconnect_at(command, after_execution=after_execution)
    assert run_sort(imap) == ["junk"] * 5
    assert_sorted()
    assert run_sort(imap, "--journal") == ["junk"] * 5
    assert count_learned() == {}


@pytest.mark.parametrize(("missing_capability", "command"), DISCONNECT_POINTS[:2])
def test_sort_recovers_from_sigkill_and_a_uid_validity_change(
    run_sort, start_sort, count_learned, imap, proxy, fill_inbox, missing_capability, command
):
    proxy.hidden_capabilities.append(missing_capability)
    run_sort(imap)
    assert_sorted = fill_inbox(imap)
    proxy.disconnect_at(command, after_execution=True, callback=lambda: process.kill())
    process = start_sort(imap)
    assert process.wait() == -signal.SIGKILL
    imap.reassign_keys("INBOX")
    imap.reassign_keys("Junk")
    run_sort(imap)
    assert_sorted()
    assert count_learned() == {}
    assert run_sort(imap, "--put-back", "--since", "1h") == ["put back"] * 5


def test_sort_recovers_from_sigkill_between_renames(
    run_sort, start_sort, count_learned, maildir, fill_inbox
):
    run_sort(maildir)
    assert_sorted = fill_inbox(maildir)
    assert start_sort(maildir, preamble=KILL_AT_THIRD_RENAME).wait() == -signal.SIGKILL
    assert len(maildir.list_messages("Junk")) == 3
    run_sort(maildir)
    assert_sorted()
    assert (run_sort(maildir, "--journal"), count_learned()) == (["junk"] * 5, {})


def test_message_rescued_before_the_restart_is_not_junked_again(
    run_sort, start_sort, maildir, spam
):
    run_sort(maildir)
    maildir.deliver_messages(*spam[:4])
    start_sort(maildir, preamble=KILL_AT_THIRD_RENAME).wait()
    rescued = maildir.list_messages("Junk")[0]
    maildir.move_message(rescued, "Junk", "INBOX")
    run_sort(maildir, "--all", "--yes")
    assert maildir.list_messages("INBOX") == [rescued]


def test_put_back_recovers_from_a_dropped_connection(run_sort, count_learned, imap, proxy, spam):
    proxy.hidden_capabilities.append(b"MOVE")
    imap.deliver_messages(*spam[:3])
    run_sort(imap, "--all", "--yes")
    proxy.disconnect_at(b"UID COPY", after_execution=True)
    run_sort(imap, "--put-back", "--since", "1h")
    assert run_sort(imap, "--all", "--yes") == []
    assert (imap.list_messages("INBOX"), imap.list_messages("Junk"), count_learned()) == (
        spam[:3],
        [],
        {},
    )


def test_reassigned_keys_are_neither_new_mail_nor_user_moves(
    run_sort, count_learned, account, spam
):
    account.deliver_messages(spam[0])
    run_sort(account)
    account.deliver_messages(spam[1])
    run_sort(account)
    account.deliver_messages(spam[2])
    account.reassign_keys("INBOX")
    account.reassign_keys("Junk")
    assert run_sort(account) == ["junk"]
    assert (account.list_messages("Junk"), count_learned()) == (spam[1:3], {})


@pytest.mark.parametrize("command", [b"BODY.PEEK", b"UID MOVE"])
def test_sort_recovers_from_a_uid_validity_change_during_a_run(
    run_sort, imap, proxy, fill_inbox, command
):
    run_sort(imap)
    assert_sorted = fill_inbox(imap)
    proxy.disconnect_at(
        command, after_execution=False, callback=lambda: imap.reassign_keys("INBOX")
    )
    run_sort(imap)
    assert_sorted()


@pytest.mark.parametrize("missing_capability", [b"NONE", b"MOVE"])
def test_sort_supports_a_server_without_copyuid(
    run_sort, imap, proxy, fill_inbox, spam, missing_capability
):
    proxy.hidden_capabilities.append(missing_capability)
    proxy.sends_copyuid = False
    run_sort(imap)
    assert_sorted = fill_inbox(imap)
    assert run_sort(imap) == ["junk"] * 5
    assert_sorted()
    imap.move_message(spam[1], "Junk", "INBOX")
    assert run_sort(imap) == ["learn ham"]


def test_server_without_move_or_uidplus_is_rejected(cli, imap, proxy, spam):
    proxy.hidden_capabilities += [b"MOVE", b"UIDPLUS"]
    imap.deliver_messages(spam[0])
    assert "UIDPLUS" in cli("sort", imap.location, "--all", "--yes", status=1).stderr
    assert imap.list_messages("INBOX") == [spam[0]]


def test_watch_reconnects_after_a_dropped_connection(run_sort, start_sort, imap, proxy, spam):
    run_sort(imap)
    proxy.disconnect_at(
        b"IDLE", after_execution=False, callback=lambda: imap.deliver_messages(spam[0])
    )
    assert start_sort(imap, "--watch").stdout.readline().startswith(b"Moved to Junk")
    assert imap.list_messages("Junk") == [spam[0]]


def test_watch_retries_while_the_maildir_is_missing(run_sort, start_sort, maildir, spam):
    run_sort(maildir)
    maildir.deliver_messages(spam[0])
    process = start_sort(maildir, "--watch")
    assert process.stdout.readline().startswith(b"Moved to Junk")
    unmounted_path = maildir.root.rename(maildir.root.with_name("unmounted"))
    assert b"Retrying" in process.stderr.readline()
    unmounted_path.rename(maildir.root)
    maildir.deliver_messages(spam[1])
    assert process.stdout.readline().startswith(b"Moved to Junk")
    assert maildir.list_messages("Junk") == spam[:2]


def test_watch_exits_on_a_broken_output_pipe(run_sort, start_sort, maildir, spam):
    run_sort(maildir)
    maildir.deliver_messages(spam[0])
    process = start_sort(maildir, "--watch")
    assert process.stdout.readline().startswith(b"Moved to Junk")
    process.stdout.close()
    maildir.deliver_messages(spam[1])
    assert process.wait() == 1


def test_concurrent_runs_move_each_message_once(run_sort, start_sort, imap, proxy, fill_inbox):
    proxy.hidden_capabilities.append(b"MOVE")
    run_sort(imap)
    assert_sorted = fill_inbox(imap)
    assert [process.wait() for process in [start_sort(imap), start_sort(imap)]] == [0, 0]
    assert_sorted()


def test_unreadable_message_does_not_block_the_others(cli, imap, proxy, spam):
    imap.deliver_messages(*spam[:5])
    proxy.corrupt_uid = 2
    assert "UID 2 in INBOX" in cli("sort", imap.location, "--all", "--yes").stderr
    assert imap.list_messages("INBOX") == [spam[1]]


def test_move_is_not_retried_while_its_copy_is_unreadable(cli, run_sort, imap, proxy, spam):
    proxy.hidden_capabilities.append(b"MOVE")
    imap.deliver_messages(spam[0])
    proxy.disconnect_at(
        b"UID COPY", after_execution=True, callback=lambda: setattr(proxy, "corrupt_uid", 1)
    )
    assert "cannot be recovered" in cli("sort", imap.location, "--all", "--yes", status=1).stderr
    proxy.corrupt_uid = None
    run_sort(imap)
    assert (imap.list_messages("INBOX"), imap.list_messages("Junk")) == ([], [spam[0]])


def test_retry_waits_for_a_copy_in_progress(run_sort, imap, proxy, spam, monkeypatch):
    def finish_copying(seconds):
        imap.client.select_folder("INBOX")
        imap.client.copy([1], "Junk")

    monkeypatch.setattr("spamfilter.delivery.sorting.move_recovery.sleep", finish_copying)
    proxy.hidden_capabilities.append(b"MOVE")
    imap.deliver_messages(spam[0])
    proxy.disconnect_at(b"UID COPY", after_execution=False)
    run_sort(imap, "--all", "--yes")
    assert (imap.list_messages("INBOX"), imap.list_messages("Junk")) == ([], [spam[0]])
    assert sum(b"UID COPY" in command for command in proxy.commands) == 1
