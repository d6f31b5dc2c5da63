"""Inputs designed to exhaust time or memory. Each is about `size` bytes, uncompressed."""

import base64
import bz2
import gzip
import lzma
import tarfile
import zipfile
from compression import zstd

from faults.hostile_containers import CONTAINER_MESSAGES

SEPARATOR = b"From a@example.org Mon Jan  1 00:00:00 2024\n"
HEAD = b"From: a@example.org\nSubject: hostile\n"
ORDINARY = b"From: b@example.org\nSubject: ordinary\n\nLunch at noon?\n"
_HTML = HEAD + b"Content-Type: text/html\n\n"
_MULTIPART = HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n"
_BROKEN = HEAD + b"Content-Transfer-Encoding: base64\n"


def repeat_unit(prefix, unit, suffix=b""):
    """Return a function of `size` that repeats `unit` between `prefix` and `suffix`."""
    return lambda size: prefix + unit * (size // len(unit)) + suffix


def repeat_numbered_unit(prefix, unit, suffix=b""):
    """Like `repeat_unit`, but replace # in each copy of `unit` with its index."""
    return lambda size: (
        prefix
        + b"".join(unit.replace(b"#", b"%x" % n) for n in range(size // (len(unit) + 4)))
        + suffix
    )


def nest_multiparts(depth, innermost_unit):
    level = b"Content-Type: multipart/mixed; boundary=b#x\n\n--b#x\n"
    levels = b"".join(level.replace(b"#", b"%d" % n) for n in range(depth))
    return repeat_unit(HEAD + levels + b"\n", innermost_unit)


def make_styled_page(css_rule, unit):
    """Like `repeat_unit`, with a style sheet that fills about half of the HTML size limit."""
    return repeat_unit(
        _HTML + b"<style>" + css_rule * (200_000 // len(css_rule)) + b"</style>", unit
    )


MESSAGES = {
    **CONTAINER_MESSAGES,
    "tiny headers": repeat_unit(HEAD, b"a:b\n", b"\ntext"),
    "tiny headers, no body": repeat_unit(HEAD, b"a:b\n"),
    "tiny subjects": repeat_unit(HEAD, b"Subject:=?utf-8?q?a?=\n", b"\ntext"),
    "distinct headers": repeat_numbered_unit(HEAD, b"h#:b\n", b"\ntext"),
    "folded header": repeat_unit(HEAD + b"To: a\n", b" a\n", b"\ntext"),
    "folded folder state": repeat_unit(HEAD + b"X-Gmail-Labels: a\n", b" a,\n", b"\ntext"),
    "many folder states": repeat_unit(HEAD, b"X-IMAP:\n", b"\ntext"),
    "blank header": repeat_unit(HEAD + b"Content-Type: a;", b" ", b"\n\ntext"),
    "unclosed encoded words": repeat_unit(b"Subject: ", b"=?a?q?", b"\n\ntext"),
    "type parameters": repeat_numbered_unit(
        HEAD + b"Content-Type: text/plain", b";n*#=a", b"\n\ntext"
    ),
    "quoted semicolons": repeat_unit(
        _BROKEN + b'Content-Type: multipart/mixed; a="', b";", b"\n\n!"
    ),
    "part with quoted semicolons": repeat_unit(
        _MULTIPART + b'--b\nContent-Type: multipart/a;"', b";"
    ),
    "part with tiny headers": repeat_unit(_MULTIPART + b"--b\n", b"a:b\n", b"\ntext\n--b--\n"),
    "part with folded header": repeat_unit(_MULTIPART + b"--b\na:\n", b" a\n", b"\ntext\n--b--\n"),
    "part with parameters": repeat_numbered_unit(
        _MULTIPART + b"--b\nContent-Type: a/b", b";n#=a", b"\n\nx"
    ),
    "part with encoded words": repeat_unit(
        _MULTIPART + b"--b\nContent-Type: a/b; name=", b"=?a?q?", b"\n\nx"
    ),
    "part with a long encoded word": repeat_unit(
        _MULTIPART + b"--b\nContent-Type: a/b; name=" + b" =?a?q?" * 990, b"?a", b"\n\nx"
    ),
    "parts with tiny headers": repeat_unit(_MULTIPART, b"--b\n" + b"a:b\n" * 5000 + b"\ntext\n"),
    "tiny parts": repeat_unit(_MULTIPART, b"--b\n\na\n"),
    "tiny parts, dashed boundary": repeat_unit(_MULTIPART.replace(b"=b", b"=-"), b"---\n\na\n"),
    "tiny parts, spaced boundary": repeat_unit(_MULTIPART.replace(b"=b", b'=" b"'), b"-- b\n\na\n"),
    "tiny parts, empty boundary": repeat_unit(_MULTIPART.replace(b"=b", b'=""'), b"--\n\na\n"),
    "parts on one line": repeat_unit(_MULTIPART, b"--b"),
    "deep multipart": repeat_numbered_unit(
        HEAD, b"Content-Type: multipart/mixed; boundary=b#x\n\n--b#x\n"
    ),
    "deep multipart, large core": nest_multiparts(200, b"word\n"),
    "deep forwarding": repeat_unit(HEAD, b"Content-Type: message/rfc822\n\n"),
    "deep digest": repeat_unit(
        _BROKEN + b"Content-Type: multipart/digest; boundary=b\n\n", b"--b\n\n"
    ),
    "false report": repeat_unit(HEAD + b"X-Spam-Flag: YES\n\n", b"; x-spam-type=original"),
    "one line": repeat_unit(HEAD + b"\n", b"a"),
    "one header line": repeat_unit(b"Subject: ", b"a"),
    "blank lines": repeat_unit(HEAD + b"\n", b"\n"),
    "carriage returns": repeat_unit(b"Subject: a", b"\r"),
    "bad base64": repeat_unit(_BROKEN + b"\n", b"!a\n"),
    "soft breaks": repeat_unit(HEAD + b"Content-Transfer-Encoding: quoted-printable\n\n", b"=\n"),
    "invalid UTF-8": repeat_unit(HEAD + b"\n\xf0\x9f\x98\x80", b"\xff"),
    "invalid UTF-8 page": repeat_unit(_HTML + b"\xf0\x9f\x98\x80", b"\xff"),
    "forwarded invalid UTF-8": repeat_unit(
        _MULTIPART + b"--b\n\na\n--b\nContent-Type: message/rfc822\n\n\n \xf0\x9f\x98\x80", b"\xff"
    ),
    "expanding characters": repeat_unit(HEAD + b"\n", "\ufdfa".encode()),
    "encoded forward": lambda size: (
        _BROKEN
        + b"Content-Type: message/rfc822\n\n"
        + base64.encodebytes(MESSAGES["tiny parts"](size // 2))
    ),
    "false separators": repeat_unit(HEAD + b"\n", b"From , \n"),
    "long false separators": repeat_unit(HEAD + b"\n", b"From Mon" + b" " * 9000 + b"!\n"),
    "quoted separators": repeat_unit(HEAD + b"\n", b">From \n"),
    "huge page": repeat_unit(_HTML, b"<p>Some <b>words</b> here</p>"),
    "deep divs": repeat_unit(_HTML, b"<div>"),
    "deep lists": repeat_unit(_HTML, b"<ul><li>a"),
    "deep quotations": repeat_unit(_HTML, b"<blockquote>a<br>"),
    "deep tables": repeat_unit(_HTML, b"<table><td>a"),
    "tables in a table": repeat_unit(_HTML + b"<table><td>", b"<table></table>"),
    "unclosed formatting": repeat_numbered_unit(_HTML, b"<p><b a=#>x"),
    "reopened formatting": lambda size: repeat_unit(
        repeat_numbered_unit(_HTML + b"<p>", b"<b a=#>")(5000), b"<p>x"
    )(size),
    "reopened attributes": lambda size: repeat_unit(
        repeat_numbered_unit(_HTML + b"<p>", repeat_numbered_unit(b"<b c=# ", b"a# ", b">")(9000))(
            200_000
        ),
        b"<p>x",
    )(size),
    "reopened long style": repeat_unit(
        _HTML + b'<p><b style="' + b"color:" * 30_000 + b'#fff">', b"<p>x"
    ),
    "padded style": repeat_unit(
        _HTML + b"<style>color:" + b" " * 99_000 + b'#fff</style><p style="',
        b"color:" + b" " * 98_000,
        b'">',
    ),
    "misnested formatting": repeat_unit(_HTML, b"<a><b><div></a>"),
    "stray end tags": repeat_unit(_HTML + b"<span>" * 500, b"</x>"),
    "many attributes": repeat_numbered_unit(_HTML + b"<p ", b"a# ", b">"),
    "wide and long table": repeat_unit(_HTML + b"<table><tr>" + b"<td>a" * 40_000, b"<tr><td>a"),
    "wide cell, long table": repeat_unit(
        _HTML + b"<table><td>" + b"a" * 200_000, b"<tr><td>a<td>b"
    ),
    "spanning cells": repeat_unit(_HTML + b"<table>", b"<tr><td colspan=1000 rowspan=65534>a"),
    "deep hidden text": repeat_unit(_HTML, b'<div style="font-size:0"><font color=#fff>a'),
    "deep coloured text": repeat_unit(_HTML, b"<font color=red>" + b"word " * 20),
    "unclosed comments and at-rules": make_styled_page(b"/*@a{{display:none}", b"<p>"),
    "nested at-rules": make_styled_page(b"@a{b{display:none}", b"<p>"),
    "hiding rules": lambda size: repeat_unit(
        repeat_numbered_unit(_HTML + b"<style>", b".a,", b".a{display:none}</style>")(99),
        b"<p class=a>",
    )(size),
    "white on backgrounds": make_styled_page(b"background:#fff;", b"<font color=#fff>a</font>"),
    "padded declarations": make_styled_page(b"color:" + b" " * 50_000 + b"#fff;", b'<p style="a">'),
    "universal rules": make_styled_page(b"*{opacity:.99}", b"<p>a"),
    "descendant rules": make_styled_page(b"a div div div{opacity:0}", b"<div>a"),
    "sibling rules": make_styled_page(b"a~p{opacity:0}p:nth-last-of-type(2n){top:0}", b"<p>a"),
    "relational rules": make_styled_page(b"div:has(div a){opacity:0}", b"<div>a"),
    "long rule": make_styled_page(b"p{transform:" + b"scale(1)" * 20_000 + b"}", b"<p>a"),
    "distinct styles": repeat_numbered_unit(_HTML, b'<p style="font-size:calc(#px*1)">a'),
    "distinct parents of a long rule": repeat_numbered_unit(
        _HTML + b"<style>b{transform:" + b"scale(1)" * 20_000 + b"}</style>",
        b'<p style="font-size:#px"><b>a</b>',
    ),
    "custom properties": repeat_numbered_unit(_HTML, b'<div style="--a#:var(--a1)var(--a1)b">a'),
    "clipping boxes": repeat_unit(_HTML, b'<div style="height:9px;overflow:hidden">' + b"a " * 200),
    "invisible text": repeat_unit(HEAD + b"\n", "\u200c\xa0".encode()),
    "invisible page": repeat_unit(_HTML, b"&nbsp;&zwnj;"),
    "unclosed tags": repeat_unit(_HTML, b"<b <style ;base64,"),
    "long run of zeros": make_styled_page(b"height:" + b"0" * 99_999 + b"a", b"<p>"),
}


def wrap_in_mbox(message):
    return b"\n".join(SEPARATOR + text + b"\n" for text in (ORDINARY, message, ORDINARY))


def _write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _compress_repeated(compress, prefix, unit, size):
    """Compress one chunk and repeat it, since these formats allow concatenated streams."""
    return compress(prefix) + compress(unit * (2**20 // len(unit))) * (size // 2**20)


def _make_maildir_writer(files):
    def write_input(directory, size):
        for number, content in enumerate([ORDINARY, *files(size), ORDINARY]):
            _write_file(directory / "cur" / f"{number:04}.host:2,S", content)
        return directory

    return write_input


def _make_compressed_mbox_writer(compress, suffix):
    def write_input(directory, size):
        compressed = _compress_repeated(
            compress, SEPARATOR + ORDINARY + b"\n" + SEPARATOR + HEAD, b"\na", 16 * size
        )
        return _write_file(
            directory / f"in.mbox{suffix}", compressed + compress(b"\n" + SEPARATOR + ORDINARY)
        )

    return write_input


def _make_zip_writer(method):
    def write_input(directory, size):
        with zipfile.ZipFile(_write_file(directory / "in.zip", b""), "w", method) as archive:
            archive.writestr("1.eml", ORDINARY)
            with archive.open("2.eml", "w") as member:
                member.writelines([HEAD + b"\n", *[b"a" * size] * 16])
            archive.writestr("3.eml", ORDINARY)
        return directory / "in.zip"

    return write_input


def _write_tar_with_long_name(directory, size):
    first, name = tarfile.TarInfo("1.eml"), tarfile.TarInfo("name")
    first.size, name.size, name.type = len(ORDINARY), 16 * size, tarfile.GNUTYPE_LONGNAME
    prefix = first.tobuf() + ORDINARY.ljust(512, b"\0") + name.tobuf()
    return _write_file(
        directory / "in.tar.gz", _compress_repeated(gzip.compress, prefix, b"a", 16 * size)
    )


def _make_wide_texts(size):
    """Return messages with one emoji, which makes Python store four bytes per character."""
    text = "\N{GRINNING FACE}".encode() + b"a" * (size * 4 // 5) + b"\xff" * (size // 5)
    return (b"\n\n" + SEPARATOR).join([HEAD + b"\n" + text] * 6)


def _make_file_writer(name, content):
    return lambda directory, size: _write_file(directory / name, content(size))


def _make_gzip_writer(name, prefix, unit):
    return _make_file_writer(
        name, lambda size: _compress_repeated(gzip.compress, prefix, unit, 16 * size)
    )


def _make_index_writer(prefix, unit, suffix=b""):
    """Return a writer of a Thunderbird folder whose index lists its two messages, and `unit`s."""
    head = (
        b"// <!-- <mdb:mork\n{1:m {(k=ns:msg:db:table:kind:msgs)}"
        b"[1(message-id=1@a)][2(message-id=2@a)]}"
    )

    def write_input(directory, size):
        index = repeat_numbered_unit(head + prefix, unit, suffix)(size // 2)  # it is held in memory
        _write_file(directory / "ImapMail" / "INBOX.msf", index)
        messages = (SEPARATOR + b"Message-ID: <%d@a>\n" % n + ORDINARY + b"\n" for n in (1, 2))
        return _write_file(directory / "ImapMail" / "INBOX", b"".join(messages))

    return write_input


def make_mbox_writer(message):
    """Return an mbox writer with `message` just under `size`, so that all of it is read."""
    return _make_file_writer("in.mbox", lambda size: wrap_in_mbox(message(size - 2**12)))


# Each function writes into a directory, and returns the path to classify.
MAILBOXES = {
    "gzip bomb": _make_compressed_mbox_writer(gzip.compress, ".gz"),
    "xz bomb": _make_compressed_mbox_writer(lzma.compress, ".xz"),
    "zstd bomb": _make_compressed_mbox_writer(zstd.compress, ".zst"),
    "bzip2 bomb": _make_compressed_mbox_writer(bz2.compress, ".bz2"),
    "gzipped wide texts": _make_file_writer(
        "in.mbox.gz",
        lambda size: gzip.compress(wrap_in_mbox(_make_wide_texts(size - 2**12)), compresslevel=1),
    ),
    "zip bomb": _make_zip_writer(zipfile.ZIP_DEFLATED),
    "Maildir of large gzipped messages": _make_maildir_writer(
        lambda size: [_compress_repeated(gzip.compress, HEAD + b"\n", b"word ", 4 * size)] * 20
    ),
    "Maildir of expanding characters": _make_maildir_writer(
        lambda _: [MESSAGES["expanding characters"](36_000)] * 500
    ),
    "index of rows": _make_index_writer(b"{1:m ", b"[a#(flags=1)(message-id=#@example.org)]", b"}"),
    "index of values": _make_index_writer(b"<", b"(#=a)", b">"),
    "index of transactions": _make_index_writer(b"", b"@$${#{@[1:m(flags=1)]@$$}#}@"),
    "index of unclosed cells": _make_index_writer(b"[", b"(#"),
    "empty messages": _make_file_writer(
        "in.mbox", lambda size: wrap_in_mbox(b"\nFrom -\n" * (size // 8))
    ),
    "false lengths": _make_file_writer(
        "in.mbox",
        lambda size: wrap_in_mbox(b"\nFrom -\nContent-Length: 9999999\n\n" * (size // 320)),
    ),
}
TEXTS = {
    "text of one line": _make_gzip_writer("in.txt.gz", b"", b"word "),
    "text of blank lines": _make_gzip_writer("in.txt.gz", b"a", b"\n"),
    "text of short lines": _make_gzip_writer("in.txt.gz", b"", b"ab\n"),
    "tiny rows": _make_file_writer("in.csv", lambda size: b"text\n" + b"a\n" * (size // 64)),
    "long JSON lines": _make_gzip_writer(
        "in.jsonl.gz", b"", b'{"text": "' + b"a" * (2**20 - 13) + b'"}\n'
    ),
    "blank rows": _make_file_writer("in.csv", repeat_unit(b"label,text\n", b"," * 31 + b"\n")),
}
REJECTED = {
    "zip bomb in bzip2": _make_zip_writer(zipfile.ZIP_BZIP2),
    "tar with an oversized name": _write_tar_with_long_name,
    "table of one line": _make_gzip_writer("in.csv.gz", b"label,text\nham,", b"word "),
    "row of commas": _make_file_writer("in.csv", repeat_unit(b"label,text\nham,a\n", b",a")),
    "JSON of one line": _make_gzip_writer("in.jsonl.gz", b'{"text": "', b"word "),
    "index of one line": _make_gzip_writer("index.gz", b"ham a", b"a"),
}
