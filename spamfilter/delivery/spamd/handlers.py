"""Maps spamd verbs to the service's operations, and the service's errors to spamd error codes."""

from urllib.parse import unquote

from spamfilter.delivery.background import describe_error
from spamfilter.delivery.daemon.connection import Connection
from spamfilter.delivery.daemon.service import InvalidUserError, Service, TrainingDisabledError
from spamfilter.delivery.folder_moves import choose_move_label, split_move
from spamfilter.delivery.spam_headers import SpamStatus, add_spam_headers, compute_spam_status
from spamfilter.delivery.spamd import protocol
from spamfilter.delivery.spamd.protocol import ErrorCode, ProtocolError, Request
from spamfilter.delivery.spamd.report import format_report
from spamfilter.errors import SpamfilterError
from spamfilter.labels import HAM, SPAM

# Exim defers mail on any error, so a message that cannot be classified is reported as not spam.
_NO_VERDICT = SpamStatus("unjudged", is_spam=False, is_unsure=True, score=0, spam_probability=0)
_TOO_LARGE = "The message is larger than --max-size."
_ERROR_CODES = {TrainingDisabledError: ErrorCode.EX_NOPERM, InvalidUserError: ErrorCode.EX_NOUSER}


async def handle_connection(connection: Connection, service: Service) -> None:
    """Read one request from `connection`, and answer it with `service`."""
    await connection.send_reply(await _compute_reply(connection, service))


async def _compute_reply(connection: Connection, service: Service) -> bytes:
    try:
        request = await protocol.read_request(connection)
        return await _handle_request(request, service) if request else b""
    except ConnectionError:
        raise
    except Exception as error:
        protocol_error = _translate_error(error)
        service.log(f"A request was rejected. {protocol_error}")
        return protocol_error.format_reply()


def _translate_error(error: Exception) -> ProtocolError:
    if isinstance(error, ProtocolError):
        return error
    if isinstance(error, TimeoutError):
        return ProtocolError("The request did not arrive within --timeout.", ErrorCode.EX_TIMEOUT)
    if isinstance(error, SpamfilterError):
        return ProtocolError(str(error), _ERROR_CODES.get(type(error), ErrorCode.EX_TEMPFAIL))
    return ProtocolError(describe_error(error), ErrorCode.EX_SOFTWARE)


async def _handle_request(request: Request, service: Service) -> bytes:
    if request.verb in ("PING", "SKIP"):
        return b"SPAMD/1.5 0 PONG\r\n" if request.verb == "PING" else b""
    if database := request.headers.get("database"):  # only spamfilter's own client sends this
        path = unquote(database, errors="surrogateescape")
        if not service.uses_database(path, request.headers.get("user")):
            raise ProtocolError("The daemon serves another database.", ErrorCode.EX_NOUSER)
    if request.message is None and request.verb != "REPORT":  # Exim sends REPORT
        raise ProtocolError(_TOO_LARGE, ErrorCode.EX_DATAERR)
    if request.verb == "TELL":
        return await _handle_tell(request, service)
    try:
        status, body = await _classify_request(request, service)
    except SpamfilterError as error:
        service.log(f"No verdict. {error}")
        report = f"spamfilter: No verdict. {protocol.escape_text(str(error)[:500])}\n".encode()
        bodies = {"PROCESS": request.message, "HEADERS": request.message, "REPORT": report}
        status, body = _NO_VERDICT, bodies.get(request.verb) or b""
    if request.verb == "SYMBOLS":
        body = f"SPAMFILTER_{status.verdict.upper()}".encode()
    return protocol.format_verdict_reply(request, status, body)


async def _classify_request(request: Request, service: Service) -> tuple[SpamStatus, bytes]:
    """Return the status of the message in `request`, and the reply body for its verb."""
    message, user = request.message, request.headers.get("user")
    if message is None:
        raise SpamfilterError(_TOO_LARGE)
    status = compute_spam_status(await service.classify(message, user))
    if status.is_spam and request.verb not in ("CHECK", "SYMBOLS"):  # these add no header
        await service.log_spam_verdict(message, user)
    if request.verb in ("PROCESS", "HEADERS"):
        return status, add_spam_headers(message, status)
    if request.verb == "REPORT" or (request.verb == "REPORT_IFSPAM" and status.is_spam):
        # Exim requests a report for every message, so skip the costly explanation for ham.
        is_ham = not (status.is_spam or status.is_unsure)
        explanation = None if is_ham else await service.explain(message, user)
        return status, format_report(status, explanation)
    return status, b""


async def _handle_tell(request: Request, service: Service) -> bytes:
    """Learn or forget locally. The target "remote", a report to a blocklist, is ignored."""
    service.authorize_training(user := request.headers.get("user"))
    is_set = "local" in request.headers.get("set", "").lower()
    is_remove = "local" in request.headers.get("remove", "").lower()
    label = request.headers.get("message-class", "").lower() if is_set else None
    if is_set and is_remove:
        raise ProtocolError("Set and Remove cannot both be local.")
    if is_set and label not in (SPAM, HAM):
        raise ProtocolError(f"Message-class must be spam or ham; got {label!r:.60}.")
    message = request.message or b""
    if is_set and (move := split_move(message)):
        source, target, message = move
        if not (label := choose_move_label(source, target)):
            return protocol.format_success_reply([])
    is_changed = (is_set or is_remove) and await service.learn(message, label, user)
    header = "DidSet: local" if is_set else "DidRemove: local"
    return protocol.format_success_reply([header] if is_changed else [])
