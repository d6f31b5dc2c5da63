"""The pipe filter, which outputs its input message even if classification fails."""

from collections.abc import Callable
from typing import BinaryIO

from spamfilter.delivery.background import run_in_thread
from spamfilter.delivery.spam_headers import SpamStatus, add_spam_headers
from spamfilter.errors import SpamfilterError
from spamfilter.progress import Warn

_CHUNK_BYTES = 2**16


def filter_message(
    source: BinaryIO,
    sink: BinaryIO,
    classify: Callable[[bytes], SpamStatus],
    *,
    max_size: int,
    timeout: float,
    add_headers: bool,
    warn: Warn,
) -> SpamStatus | None:
    """Copy a message from `source` to `sink`, with its status in headers if `add_headers` is set.

    Return the status. If the message exceeds `max_size` bytes, or `classify` fails or exceeds
    `timeout` seconds, call `warn` and return None. Raise only if the copy fails.
    """
    buffer = bytearray()
    while len(buffer) <= max_size and (chunk := _read_chunk(source)):
        buffer += chunk
    message, status = bytes(buffer), None
    del buffer
    try:
        if not message:
            raise SpamfilterError("It is empty.")
        if len(message) > max_size:
            raise SpamfilterError(f"It is larger than --max-size, {max_size:,} bytes.")
        status = run_in_thread(lambda: classify(message)).result(timeout)
    except TimeoutError:
        warn(f"The message was copied unchanged. Classification exceeded --timeout, {timeout:g} s.")
    except SpamfilterError as error:
        warn(f"The message was copied unchanged. {error}")
    write_all(sink, add_spam_headers(message, status) if status and add_headers else message)
    if len(message) > max_size:
        copy_stream(source, sink)
    return status


def copy_stream(source: BinaryIO, sink: BinaryIO) -> None:
    """Copy the rest of `source` to `sink`. Unlike shutil.copyfileobj, never truncate silently."""
    while chunk := _read_chunk(source):
        write_all(sink, chunk)


def _read_chunk(source: BinaryIO) -> bytes:
    if (chunk := source.read(_CHUNK_BYTES)) is None:  # an empty non-blocking pipe is not at EOF
        raise BlockingIOError("standard input is non-blocking and has no data")
    return chunk


def write_all(sink: BinaryIO, content: bytes) -> None:
    remaining = memoryview(content)
    while remaining:  # under PYTHONUNBUFFERED, a write may be partial
        remaining = remaining[sink.write(remaining) :]
    sink.flush()
