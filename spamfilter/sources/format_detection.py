"""Predicates that recognize a file's format from its name and its first bytes."""

import os
import re
from codecs import BOM_UTF8
from typing import IO, NamedTuple

from spamfilter.errors import UnsupportedFormatError
from spamfilter.fileio.streams import COMPRESSION_SIGNATURES, decompress, peek
from spamfilter.fileio.text import UTF16_BOMS, remove_bom
from spamfilter.sources.document import Document
from spamfilter.sources.file_names import get_extension, is_numbered, is_stream
from spamfilter.sources.mail.mbox import find_separator, is_separator
from spamfilter.sources.token_dumps import TOKEN_DUMP_SIGNATURES

MBOX_EXTENSIONS = (".mbox", ".mbx")
JSON_EXTENSIONS = (".jsonl", ".ndjson", ".json")
TABLE_EXTENSIONS = (".csv", ".tsv", ".tab", *JSON_EXTENSIONS)
DBOX_DESCRIPTION = "in Dovecot's dbox format; convert it with `doveadm backup maildir:DIR`"
UNKNOWN_FORMAT_DESCRIPTION = (
    "not a mailbox; give an mbox, a Maildir, .eml or .txt files, or a .csv table"
)
_DECRYPTION_ADVICE = "read the account through imaps://, or decrypt a copy"
UNSUPPORTED_SIGNATURES = {
    **TOKEN_DUMP_SIGNATURES,
    rb"%PDF-": "a PDF, not a mailbox; give an mbox, a Maildir or .eml files",
    rb"!BDN": "an Outlook data file; give it the extension .pst",
    rb"\xd0\xcf\x11\xe0": "an Office file; export it as CSV, or name an Outlook message *.msg",
    rb"CRYPTED\x03\x07": f"encrypted by Dovecot's mail-crypt plugin; {_DECRYPTION_ADVICE}",
    rb"\d M[0-9a-f]+ C[0-9a-f]+\n": DBOX_DESCRIPTION,
    rb"SQLite format 3\x00": "an SQLite database, not a mailbox; select a model with --db",
    rb"\x04\x22\x4d\x18": "compressed with lz4; decompress it first",
}
_ENCRYPTION_ARMOR = (
    b"-----BEGIN PGP MESSAGE-",
    b"-----BEGIN AGE ENCRYPTED",
    b"age-encryption.org/",
)
# A tenth of random bytes are these control characters, and no text contains them.
_CONTROL_CHARACTER = rb"[\x00-\x08\x10-\x1a\x1c-\x1f]"
_MAIL_HEADER = (
    rb"(?im)^(?:from|to|subject|date|received|return-path|message-id|delivered-to|mime-version"
    rb"|content-type)[ \t]*:"
)


class InputFile(NamedTuple):
    origin: Document  # the source, role and label that the file's documents inherit
    source: str
    extension: str
    stream: IO[bytes]  # decompressed; seekable only if it is the uncompressed file at `source`
    head: bytes  # the first bytes of `stream`
    text: bytes  # `head` without a UTF-8 byte order mark and leading whitespace


def inspect_file(file: IO[bytes], origin: Document) -> InputFile:
    """Read the first bytes of `file`, whose path is `origin.source`, without consuming them."""
    source = origin.source
    head, stream = peek(file)
    if head.startswith(COMPRESSION_SIGNATURES):
        head, stream = peek(decompress(stream, head))
    elif not is_stream(source) and getattr(file, "name", None) == source and file.seekable():
        file.seek(0)
        stream = file
    text = head.removeprefix(BOM_UTF8).lstrip()
    return InputFile(origin, source, get_extension(source), stream, head, text)


def reject_unsupported_signature(head: bytes, source: str) -> None:
    """Raise UnsupportedFormatError if `head`, the start of `source`, has such a signature."""
    if head.startswith((b"From ", b"Return-Path:", b"Received:")):  # the fast path for most mail
        return
    for signature, description in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise UnsupportedFormatError(f"{source} is {description}.")


def reject_encrypted_message(data: bytes, source: str) -> None:
    """Raise UnsupportedFormatError if the message file `source` has ciphertext and no headers."""
    head = data[:1024]
    if head.startswith(_ENCRYPTION_ARMOR):
        raise UnsupportedFormatError(f"{source} is encrypted; {_DECRYPTION_ADVICE}.")
    if re.match(rb"[\w-]{2,}: |From ", head) or re.search(_MAIL_HEADER, head):
        return
    if len(re.findall(_CONTROL_CHARACTER, head)) > max(len(head) // 32, 3):
        raise UnsupportedFormatError(
            f"{source} is binary data without mail headers; "
            f"if it is encrypted, {_DECRYPTION_ADVICE}."
        )


def has_signature(signature: bytes, file: InputFile) -> bool:
    return re.match(signature, file.head) is not None


def is_binary(file: InputFile) -> bool:
    return b"\0" in file.head and not file.head.startswith(UTF16_BOMS)


def is_zip(file: InputFile) -> bool:
    return file.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_archive(file: InputFile) -> bool:
    return is_zip(file) or file.head.startswith((b"ustar\0", b"ustar  \0"), 257)


def is_pst(file: InputFile) -> bool:
    return file.head.startswith(b"!BDN")


def is_msg(file: InputFile) -> bool:
    # Other Office formats have the same signature, and some .msg files are plain MIME.
    return file.head.startswith(b"\xd0\xcf\x11\xe0") and file.extension in (".msg", "")


def is_spreadsheet(file: InputFile) -> bool:
    extensions = (".numbers", *TABLE_EXTENSIONS)
    return is_zip(file) and file.extension in extensions


def is_mbox(file: InputFile) -> bool:
    # Prose may start with "From " too, so that alone suffices only with an mbox extension.
    if file.extension in MBOX_EXTENSIONS and re.match(rb"From (?! *:)", file.text):
        return True
    return file.extension not in TABLE_EXTENSIONS and is_separator(file.text)


def is_utf16_mbox(file: InputFile) -> bool:
    return file.text.startswith(UTF16_BOMS) and is_mbox(file._replace(text=remove_bom(file.text)))


def is_cr_mbox(file: InputFile) -> bool:
    return is_mbox(file) and b"\r" in file.text and b"\n" not in file.text.rstrip()


def is_corrupt_mbox(file: InputFile) -> bool:
    return find_separator(file.text) > 0 and not (
        is_stream(file.source) or is_numbered(file.source)
    )


def is_message(file: InputFile) -> bool:
    """Return whether `file` starts with mail headers, or is a numbered file that is not text."""
    headers = re.split(rb"\n\r?\n", file.text, maxsplit=1)[0]
    # An .emlx byte count or the remainder of an mbox separator may precede the headers.
    starts_with_header = re.match(rb"(?:\d+ *\r?\n|>?From .*\n)?[\w.-]+[ \t]*:", headers)
    if starts_with_header and re.search(_MAIL_HEADER, headers):
        return True
    return is_numbered(file.source) and (is_binary(file) or not file.text)


def is_index(file: InputFile) -> bool:
    if os.path.basename(file.source).lower().startswith("index"):
        return re.match(rb"(?i)(?:spam|ham)[ \t]", file.text) is not None
    # `ham<TAB>Ok` may also be a labeled text, so under another name each line must have a path.
    lines = [line.strip() for line in file.text.splitlines()[:50] if line.strip()]
    entry = rb"(?i)(?:spam|ham)[ \t]+[^\s:]*(?:[/\\]\w|\w\.\w)\S*"
    return bool(lines) and all(re.fullmatch(entry, line) for line in lines)
