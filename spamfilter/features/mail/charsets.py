"""Decodes the charsets of bodies and headers, including undeclared and mislabeled ones."""

import codecs
import re
from binascii import a2b_qp
from contextlib import suppress
from encodings.aliases import aliases
from functools import lru_cache
from itertools import islice

from spamfilter.features.mail.transfer_encodings import decode_base64
from spamfilter.text import replace_surrogates

_SAMPLE_LINES = 8
_SAMPLE_BYTES = 2**16
_MAX_DETECTED_RUNS = 8
_MAX_ENCODED_WORDS = 500

# Python also has codecs that are not charsets, such as punycode, which takes quadratic time.
_CHARSET_CODEC = re.compile(
    r"utf_(?:7|8|(?:16|32)(?:_[bl]e)?)|cp(?:125\d|437|7\d\d|8[56]\d|874|9\d\d)|iso8859_\d+"
    r"|iso2022_\w+|koi8_\w|mac_\w+|euc_\w+|gb18030|big5hkscs|hz|johab"
)
# Mailers use the name of a standard charset for its vendor's superset, as browsers do.
_SUPERSETS = {
    "latin_1": "cp1252",
    "iso8859_1": "cp1252",
    "iso8859_9": "cp1254",
    "iso8859_11": "cp874",
    "tis_620": "cp874",
    "windows_874": "cp874",
    "iso_8859_8_i": "iso8859_8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "sjis": "cp932",
    "euc_kr": "cp949",
    "iso2022_jp": "iso2022_jp_ext",
    "cp50220": "iso2022_jp_ext",
}
_WIDE_CODECS = ("utf_16", "utf_32")
_SEVEN_BIT_CODECS = ("utf_7", "iso2022", "hz")
_JIS_ESCAPE = re.compile(rb"\x1b\$[B@]")
# Mailers leave spaces and 8-bit bytes in an encoded word, and cut off the last one's terminator.
_ENCODED_WORD = re.compile(
    rb"=\?([^?\s]{0,60})\?([BbQq])\?((?:[^?=]++|\?(?!=)|=(?!\?[\w-]{1,60}\?[BbQq]\?))*+)(?:\?=)?"
)


def decode_text(data: bytes, charset: str = "") -> str:
    """Decode `data` as `charset`, or with a detected charset if that is unknown or ASCII."""
    codec = _find_codec(charset)
    if codec.startswith(_WIDE_CODECS + _SEVEN_BIT_CODECS):
        if (text := _decode_ascii_incompatible(data, codec)) is not None:
            return text
        codec = ""
    if data.isascii():
        is_jis = b"\x1b" in data and _JIS_ESCAPE.search(data)
        return data.decode("iso2022_jp_ext" if is_jis else "ascii", "replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in data:
        return data.decode("utf_16", "replace")
    if codec in ("", "cp1252"):  # many mailers label all text Latin-1, which is rarely valid UTF-8
        with suppress(UnicodeDecodeError):
            return data.decode("utf_8")
    return data.decode(codec, "replace") if codec else decode_unknown_charset(data)


def decode_unknown_charset(data: bytes) -> str:
    """Decode `data` with the charset that is detected in a sample of it. Digests depend on this."""
    from turbohtml.detect import detect

    # The detector is slow, and ASCII lines give it no information.
    lines = (line[:_SAMPLE_BYTES] for line in data.splitlines() if not line.isascii())
    codec = detect(b"\n".join(islice(lines, _SAMPLE_LINES))).codec
    return data.decode(codec or "ascii", "replace")


def decode_header(value: bytes, charset: str = "") -> str:
    """Decode the RFC 2047 words in the unfolded `value`, and any other bytes as `charset`."""
    if b"=?" not in value:
        return decode_text(value, charset)
    prefix, *groups = _ENCODED_WORD.split(value, _MAX_ENCODED_WORDS)
    runs = [(prefix, charset)]
    for index in range(0, len(groups), 4):
        label, encoding, payload, suffix = groups[index : index + 4]
        word_charset = label.decode("latin_1").partition("*")[0].lower()
        data = decode_base64(payload) if encoding in b"Bb" else a2b_qp(payload, header=True)
        if runs[-1][1] == word_charset:  # a character may be split between two words
            data = runs.pop()[0] + data
        runs.append((data, word_charset))
        if suffix.strip():
            runs.append((suffix, charset))
    if len(runs) > _MAX_DETECTED_RUNS:  # detection is too slow to repeat for each
        runs = [(run, name if _find_codec(name) else "cp1252") for run, name in runs]
    return "".join([decode_text(*run) for run in runs])


def _decode_ascii_incompatible(data: bytes, codec: str) -> str | None:
    """Return None if `data` cannot be in `codec`, which would then garble even its ASCII."""
    if codec.startswith(_WIDE_CODECS):
        if b"\0" not in data and b" " in data and data.isascii():
            return None
        if codec in _WIDE_CODECS and data[:1] == b"\0" and data[:4] != codecs.BOM_UTF32_BE:
            codec += "_be"  # without a byte order mark, Python assumes the machine's order
    elif not data.isascii() and b"\x1b" not in data:
        return None
    try:
        return replace_surrogates(data.decode(codec, "replace"))
    except RuntimeError:  # iso2022_jp_2 raises this for some escape sequences
        return None


@lru_cache(maxsize=256)
def _find_codec(charset: str) -> str:
    """Return the name of Python's codec for `charset`, or an empty string if there is none."""
    name = re.sub(r"[^a-z0-9]+", "_", charset[:40].lower()).strip("_").removeprefix("x_")
    name = aliases.get(name, name)
    name = _SUPERSETS.get(name, name)
    with suppress(LookupError):
        if _CHARSET_CODEC.fullmatch(name) and codecs.lookup(name):
            return name
    return ""
