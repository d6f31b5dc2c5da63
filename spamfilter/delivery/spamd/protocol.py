"""Parses spamd requests and formats spamd replies."""

import re
import zlib
from enum import IntEnum
from typing import NamedTuple

from spamfilter.delivery.daemon.connection import SMALL_MESSAGE_BYTES, Connection
from spamfilter.delivery.spam_headers import REQUIRED_SCORE, SpamStatus
from spamfilter.errors import SpamfilterError
from spamfilter.text import quote_value

_REQUEST_LINE = re.compile(
    r"(PING|SKIP|CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL)"
    r" SPAMC/([0-9]{1,3})\.([0-9]{1,3})"
)
_HEADER_END = re.compile(rb"\r\n\r\n|\n\n")
_MAX_LINE_BYTES = 2**12
_MAX_HEADERS = 64
_MAX_REASON_CHARACTERS = 160  # spamc rejects a line that overflows its buffer


class ErrorCode(IntEnum):
    EX_DATAERR = 65
    EX_NOUSER = 67
    EX_SOFTWARE = 70
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77
    EX_TIMEOUT = 79  # specific to spamd; the others are from sysexits.h


class ProtocolError(SpamfilterError):
    def __init__(self, reason: str, code: ErrorCode = ErrorCode.EX_PROTOCOL) -> None:
        super().__init__(reason)
        self.code = code

    def format_reply(self) -> bytes:
        """Return a single line: spamc would interpret a blank line as a successful TELL."""
        reason = escape_text(str(self))[:_MAX_REASON_CHARACTERS]
        return f"SPAMD/1.0 {self.code.value} {self.code.name}: {reason}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]  # by lowercase name
    message: bytes | None = None  # None if absent or over the size limit


async def read_request(connection: Connection) -> Request | None:
    """Return the request on `connection`, or None if no bytes arrive, as in a health check."""
    if not await connection.receive_chunk():
        return None
    if not (match := _REQUEST_LINE.fullmatch(line := await _read_line(connection))):
        raise ProtocolError(f"Invalid request line {quote_value(line)}.")
    request = Request(match[1], (int(match[2]), int(match[3])), {})
    if request.verb in ("PING", "SKIP"):
        return request
    connection.is_training = request.verb == "TELL"
    for _ in range(_MAX_HEADERS):
        if not (line := await _read_line(connection)):
            return request._replace(message=await _read_message(connection, request.headers))
        name, colon, value = line.partition(":")
        if not colon:
            raise ProtocolError(f"The request header {quote_value(line)} has no colon.")
        request.headers[name.strip().lower()] = value.strip(" \t")
    raise ProtocolError(f"The request reaches the limit of {_MAX_HEADERS} headers.")


async def _read_line(connection: Connection) -> str:
    if (line := await connection.read_line(_MAX_LINE_BYTES)) is None:
        raise ProtocolError(f"A request line is unterminated within {_MAX_LINE_BYTES} bytes.")
    return line.decode("latin-1")


async def _read_message(connection: Connection, headers: dict[str, str]) -> bytes | None:
    max_size = connection.limits.max_message_bytes
    if (length := headers.get("content-length")) is None:
        message = await connection.read_bytes(max_size + 1)
    elif not re.fullmatch(r"[0-9]{1,18}", length):
        raise ProtocolError(f"Content-length must be a byte count; got {quote_value(length)}.")
    elif int(length) > max_size:
        return None
    else:
        message = await connection.read_bytes(int(length))
        # Some clients append a line ending. Any other excess is mail that would be lost.
        if len(message) < int(length) or connection.buffer.strip():
            raise ProtocolError(f"The message size differs from Content-length, {length}.")
    if (method := headers.get("compress")) and len(message) <= max_size:
        if len(_decompress_message(message, method, SMALL_MESSAGE_BYTES)) == SMALL_MESSAGE_BYTES:
            await connection.reserve_memory(max_size)
        message = _decompress_message(message, method, max_size + 1)
    return message if len(message) <= max_size else None


def _decompress_message(content: bytes, method: str, max_bytes: int) -> bytes:
    if method.lower() != "zlib":
        raise ProtocolError(f"Compress must be zlib; got {quote_value(method)}.")
    decompressor = zlib.decompressobj()
    try:
        message = decompressor.decompress(content, max_bytes)
    except zlib.error:
        raise ProtocolError("The message is not a zlib stream.", ErrorCode.EX_DATAERR) from None
    if len(message) < max_bytes and not decompressor.eof:
        raise ProtocolError("The zlib stream is truncated.", ErrorCode.EX_DATAERR)
    return message


def format_success_reply(headers: list[str], body: bytes = b"") -> bytes:
    """Return an EX_OK reply with the header lines `headers`, followed by `body`."""
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body


def format_verdict_reply(request: Request, status: SpamStatus, body: bytes) -> bytes:
    """Return the reply with `status` and `body`, in the protocol version of `request`."""
    # spamc appends the original body to a HEADERS reply, so split where spamc splits.
    if request.verb == "HEADERS" and (match := _HEADER_END.search(request.message or b"")):
        body = body[: len(body) - len(match.string) + match.end()]
    spam_header = f"Spam: {status.is_spam} ; {status.score:.1f} / {REQUIRED_SCORE}"
    length_header = f"Content-length: {len(body)}"
    if request.verb == "CHECK":
        verdict_header = f"Verdict: {status.verdict} {status.spam_probability!r}"
        is_own_client = "database" in request.headers
        return format_success_reply([spam_header, *[verdict_header] * is_own_client])
    if request.version >= (1, 3):
        return format_success_reply([length_header, spam_header], body)
    if request.verb in ("PROCESS", "HEADERS"):
        return format_success_reply([length_header], body)
    # Exim uses version 1.2, and defers the mail unless Spam: directly follows the status line.
    return format_success_reply([spam_header], body + b"\r\n" * (request.verb == "SYMBOLS"))


def escape_text(text: str) -> str:
    """Return `text` as one line of printable ASCII, which is safe in a header or a log."""
    return text.encode("unicode_escape").decode()
