"""Selects the header text that may become features.

It uses an allowlist, since no list of other filters' verdicts, folder labels and dates is complete.
"""

import re

from stringzilla import find

MAX_HEADER_CHARACTERS = 4_000
_MAX_VALUE_CHARACTERS = 500

# The retained part of each allowed header, in lower case. It is never a date or a queue ID.
_ALLOWED_HEADER = re.compile(
    rb"""\n(?:
        received:\ from\ [^\ \n]{1,100}+(?:\ \([^)\n;]{1,100}+\)|\ \[[^]\n]{1,50}+\])?
      | content-type:[^;\n]{0,80}(?:;\s*charset[^;\n]{0,40})?
      | list-unsubscribe: | in-reply-to: | references:
      | (?: return-path | reply-to | sender | to | cc | list-id | precedence | organization
          | user-agent | x-mailer | x-mimeole | x-priority | x-msmail-priority | importance
          | mime-version | content-transfer-encoding ):.{0,200}
    )""",
    re.VERBOSE,
)
_MESSAGE_ID_HOST = re.compile(rb"[^@>]{0,200}+(@[^>\s]{0,100})")
_FOLD_AFTER_COLON = re.compile(rb":[ \t]{0,9}\n[ \t]+")
# SpamAssassin can tag these headers with a comment, in words that each site chooses.
_LEADING_COMMENT = re.compile(r"^(from|to): \([^()\n]*\)", re.MULTILINE)

_VERDICT = r"(?:spam(?:verdacht)?|junk|bulk|phishing|unchecked)(?![a-z])"
_VERDICT_WORD = re.compile(_VERDICT)
_SCORE = r"[ :=?!#/()\d.,%_-]{0,24}"
_VERDICT_TAG = (
    rf"(?i)(?:[\[{{<][^\[\]{{}}<>]{{0,20}}?{_VERDICT}[^\[\]{{}}<>]{{0,30}}[\]}}>]"
    rf"|(?<![*+])[*+]{{1,9}}[\w !?-]{{0,20}}?{_VERDICT}{_SCORE}[*+]{{1,9}}"
    rf"|\({_VERDICT}{_SCORE}\)|^{_VERDICT}(?:-\w{{1,6}})?(?=:)|^[-?]{_VERDICT}[-?])"
    r":? ?(?:score: ?[\d.]{1,6} )?"
)


def extract_header_text(raw_headers: bytes, decoded_headers: dict[str, str]) -> str:
    """Return the From of `decoded_headers` and the allowed lines of `raw_headers`, as text."""
    headers = _FOLD_AFTER_COLON.sub(b": ", raw_headers.lower().replace(b"\r", b""))
    lines = _ALLOWED_HEADER.findall(headers)
    offset = find(headers, b"\nmessage-id:")
    if offset >= 0 and (host := _MESSAGE_ID_HOST.match(headers, offset)):
        lines.append(b"\nmessage-id: " + host[1])
    text = b"".join(lines).decode(errors="replace")
    if sender := decoded_headers.get("from", "")[:_MAX_VALUE_CHARACTERS].replace("\n", " "):
        text = f"from: {sender}{text}"
    if sender.startswith("(") or "\nto: (" in text:
        text = _LEADING_COMMENT.sub(r"\1:", text)
    return text[:MAX_HEADER_CHARACTERS]


def extract_subject(decoded_headers: dict[str, str]) -> str:
    """Return the subject in `decoded_headers` without other filters' tags, such as [SPAM]."""
    subject = decoded_headers.get("subject", "")
    # SpamAssassin saves the untagged subject here. Since a sender can forge the header, only the
    # digest's parser decodes it.
    original = decoded_headers.get("x-spam-prev-subject")
    if original == "(nonexistent)":
        return ""
    if original and subject.endswith(original):
        subject = original
    subject = subject[: 2 * _MAX_VALUE_CHARACTERS]
    if _VERDICT_WORD.search(subject.lower()):
        subject = re.sub(_VERDICT_TAG, "", subject)
    return subject.strip()[:_MAX_VALUE_CHARACTERS]
