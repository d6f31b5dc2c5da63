import sqlite3
import zlib
from contextlib import ExitStack, closing

from delivery.processes import format_request, read_all, strip_spam_headers

PADDING = b"padding\n" * 1_200_000  # two such messages exceed the memory budget


def test_concurrent_large_messages_return_intact(start_daemon, spam):
    daemon, messages = start_daemon(), [spam + PADDING + b"%d\n" % index for index in range(3)]
    requests = [format_request("PROCESS", message) for message in messages]
    requests.append(format_request("PROCESS", zlib.compress(messages[0]), "Compress: zlib"))
    connections = list(map(daemon.send_bytes, requests))
    # The first clients read last, so an unread reply must not hold the budget.
    replies = [read_all(connection).partition(b"\r\n\r\n")[2] for connection in connections[::-1]]
    assert list(map(strip_spam_headers, replies[::-1])) == [*messages, messages[0]]


def test_stalled_senders_and_blocked_labels_delay_no_large_message(start_daemon, database, spam):
    daemon, message = start_daemon("--timeout", 600), spam + PADDING
    with ExitStack() as stack, closing(sqlite3.connect(database)) as writer:
        writer.execute("begin immediate")
        label = format_request("TELL", message, "Set: local", "Message-class: spam")
        labelers = [daemon.send_bytes(label) for _ in range(2)]
        for _ in range(2):
            stack.enter_context(daemon.connect()).sendall(format_request("CHECK", message)[:-1])
        assert daemon.send_request("CHECK", message).startswith(b"SPAMD/1.1 0 EX_OK")
    assert sorted(b"DidSet" in read_all(labeler) for labeler in labelers) == [False, True]
