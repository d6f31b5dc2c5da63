"""Invariants of each parser for any input. An uncaught exception is a failure."""

import asyncio
import io
import os
import socket
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from spamfilter import Settings, SpamFilter
from spamfilter.delivery.daemon.connection import Connection, LargeRequestLimits, Limits
from spamfilter.delivery.spamd.protocol import ProtocolError, read_request
from spamfilter.errors import SourceError, SpamfilterError
from spamfilter.features.extraction import extract_digests_and_fields
from spamfilter.features.fields import MAX_TEXT_CHARACTERS
from spamfilter.features.mail.html import split_html
from spamfilter.features.mail.mime import parse_message
from spamfilter.features.terms import FeatureConfig, extract_terms, find_term_spellings
from spamfilter.fileio.streams import translate_read_errors
from spamfilter.networks.bif import format_bif, parse_bif
from spamfilter.sources.document import Columns, Document, ReadOptions
from spamfilter.sources.file_reader import read_file
from spamfilter.sources.mail.mbox import read_mbox
from spamfilter.sources.mail.message_file import parse_message_file
from spamfilter.sources.mail.proton import apply_metadata
from spamfilter.sources.mail.thunderbird import read_folder
from spamfilter.sources.outlook.msg import parse_msg
from spamfilter.sources.sidecars import Sidecars
from spamfilter.spelling.ispell import IspellSession
from spamfilter.spelling.speller import Speller

_SEPARATOR = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
_LAST_MESSAGE = b"Subject: last\n"


def fuzz_mbox(data):
    """The last message is always read, unless a Content-Length in `data` includes it."""
    stream = io.BytesIO(_SEPARATOR + data + b"\n\n" + _SEPARATOR + _LAST_MESSAGE)
    documents = [d for chunk in read_mbox(stream, Document(b"")) for d in chunk.read()]
    assert b"Content-Length" in data or documents[-1].content == _LAST_MESSAGE


def fuzz_msf(data):
    """Any index selects a subset of the messages of its folder, each with a read flag."""
    options = ReadOptions(lambda _: None, Columns(), False, Sidecars(lambda _: data))
    stream = io.BytesIO(_SEPARATOR + b"Message-ID: <a@b>\n\n" + _SEPARATOR + _LAST_MESSAGE)
    stream.seekable = lambda: False  # otherwise the chunks read the path
    chunks = read_folder(stream, Document(b"", "ImapMail/INBOX"), options)
    read_flags = [document.is_read for chunk in chunks for document in chunk.read()]
    assert len(read_flags) <= 2
    assert None not in read_flags


def fuzz_proton(data):
    assert apply_metadata(Document(b"", "a.eml"), Sidecars(lambda _: data)).source == "a.eml"


def fuzz_msg(data):
    (document,) = parse_msg(data, Document(b"", "a.msg"))
    assert bool(document.content) != bool(document.problem)


def fuzz_pst(data):
    fuzz_file(b"!BDN" + data[4:])


def fuzz_export(data):
    """An export is imported whole, and can be exported again, or else it leaves no database."""
    with tempfile.TemporaryDirectory() as directory:
        path, spamfilter = Path(directory, "a"), SpamFilter(Path(directory, "a.db"), Settings())
        path.write_bytes(b'{"type": "spamfilter export", "version": 2}\n' + data)
        try:
            spamfilter.import_(path)
        except SpamfilterError:
            assert not os.path.exists(spamfilter.database)
        else:
            spamfilter.export(path)
            spamfilter.status()


def fuzz_emlx(data):
    with suppress(SourceError), translate_read_errors("1.emlx"):
        assert isinstance(parse_message_file(data, Document(b"", "1.emlx")).content, bytes)


def fuzz_file(data):
    """A file of any format is read or rejected: an archive, a table, an index or mail."""
    options = ReadOptions(lambda _: None, Columns(), requires_labels=False, sidecars=Sidecars())
    stream = io.BytesIO(data)
    stream.name = "/absent/file"  # otherwise it is treated as a pipe, which cannot be a zip
    with suppress(SourceError):
        for chunk in read_file(stream, Document(b"", stream.name), options):
            list(chunk.read())


def fuzz_message(data):
    """The fields can be encoded as UTF-8, and each of their terms can be mapped back to text."""
    ((_, fields),) = extract_digests_and_fields([data])
    assert len(fields.body) <= MAX_TEXT_CHARACTERS
    "".join(fields).encode()
    feature_config = FeatureConfig(3_000, use_phrases=True)
    find_term_spellings(
        [fields], feature_config, extract_terms([fields], feature_config).terms[:20]
    )


def fuzz_html(data):
    split_html([data.decode(errors="replace")])  # extraction would catch its exceptions
    fuzz_message(b"Content-Type: text/html; charset=utf-8\n\n" + data)


def fuzz_css(data):
    """`data` is both a style sheet and a style attribute."""
    page = b'<style>%s</style><div class=c>a<a><b style="%s">b</b></a><p id=d e=f>c</div>'
    fuzz_html(page % (data, data))


def _check_container(content_type, data):
    """The text and the names in a container can be encoded as UTF-8."""
    message = parse_message(b"Content-Type: %s\n\n%s" % (content_type, data))
    names = [attachment.filename for attachment in message.attachments]
    "".join(message.plain_texts + message.html_texts + names).encode()


def fuzz_tnef(data):
    _check_container(b"application/ms-tnef", data)


def fuzz_smime(data):
    _check_container(b"application/pkcs7-mime", data)


def fuzz_rtf(data):
    _check_container(b"text/rtf", data)


def fuzz_spamd(data):
    async def read_from_socket():
        server_socket.setblocking(False)
        connection = Connection(server_socket, Limits(1_000, 1, 10), LargeRequestLimits())
        return await read_request(connection)

    server_socket, client_socket = socket.socketpair()
    with server_socket, client_socket:
        client_socket.sendall(data)
        client_socket.shutdown(socket.SHUT_WR)
        try:
            request = asyncio.run(read_from_socket())
        except ProtocolError as error:
            assert error.format_reply().count(b"\n") == 1
        else:
            assert not request or len(request.message or b"") <= 1_000


def fuzz_ispell(data):
    """Each reply ends with exactly one empty line, which an editor waits for."""
    session = IspellSession(_load_speller(), lambda _: None)
    for line in data.decode(errors="replace").split("\n"):
        if reply := session.handle_line(line):
            assert reply.split("\n")[:-1].index("") == reply.count("\n") - 1


def fuzz_bif(data):
    """A network that parses is unchanged by formatting and parsing it again."""
    try:
        network = parse_bif(data.decode(errors="replace"))
    except SpamfilterError:
        return
    reparsed = parse_bif(format_bif(network))
    assert reparsed.states == network.states
    assert all(
        np.allclose(reparsed.get_table(name), network.get_table(name)) for name in network.states
    )


@cache
def _load_speller():
    return Speller()


TARGETS = {
    target.__name__.removeprefix("fuzz_"): target
    for target in (
        fuzz_mbox,
        fuzz_msf,
        fuzz_proton,
        fuzz_msg,
        fuzz_pst,
        fuzz_export,
        fuzz_emlx,
        fuzz_file,
        fuzz_message,
        fuzz_html,
        fuzz_css,
        fuzz_tnef,
        fuzz_smime,
        fuzz_rtf,
        fuzz_spamd,
        fuzz_ispell,
        fuzz_bif,
    )
}
