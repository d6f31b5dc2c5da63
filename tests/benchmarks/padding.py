"""Caught spam that padding lets through.  Usage: padding.py DATA [CORPUS...]

A filter learns the first two thirds of a corpus. The spam that it catches in the last third is
rewritten and classified again. Padding is taken from the ham of the last third.
"""

import email
import html
import random
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import find_mail_corpora, print_machine, print_table
from mailboxes import read_corpus
from sklearn.metrics import roc_auc_score

from spamfilter import Settings, SpamFilter

SAMPLE_SIZE = 300
PADDING_CHARACTERS = 3_000
_CONTENT_HEADER = re.compile(rb"(?im)^content-(?:type|transfer-encoding):.*\n(?:[ \t].*\n)*")
_RECEIVED_HEADER = re.compile(rb"(?im)^received:.*\n(?:[ \t].*\n)*")
_PREVIEW = "Your weekly summary is ready, with news and tips inside." + "&nbsp;&zwnj;" * 100


class Mail(NamedTuple):
    headers: bytes  # without those that describe the body
    subtype: str
    text: str

    @property
    def page(self):
        if self.subtype == "html":
            return self.text
        return html.escape(self.text).replace("\n", "<br>\n")

    def serialize(self, subtype, text):
        return self.headers + format_part(subtype, text)


def format_part(subtype, text):
    return f"Content-Type: text/{subtype}; charset=utf-8\n\n{text}\n".encode(errors="replace")


def parse_mail(raw):
    """Return the headers of the message `raw`, and the one part that a mail client displays."""
    raw = raw.replace(b"\r\n", b"\n")
    parts = {p.get_content_type(): p for p in reversed([*email.message_from_bytes(raw).walk()])}
    part = parts.get("text/html", parts.get("text/plain"))
    content = part.get_payload(decode=True) if part is not None else b""
    try:
        text = content.decode((content and part.get_content_charset()) or "utf-8")
    except LookupError, ValueError:
        text = content.decode("latin-1")
    headers = _CONTENT_HEADER.sub(b"", raw.partition(b"\n\n")[0] + b"\n")
    return Mail(headers, "html" if "text/html" in parts else "plain", text)


def extract_prose(mail):
    markup = r"(?is)<(style|script|head)\b.*?</\1>|<!--.*?-->|<[^>]*>"
    text = html.unescape(re.sub(markup, " ", mail.text)) if mail.subtype == "html" else mail.text
    return " ".join(re.sub(r"[<>&]|\S*://\S*", " ", text).split())


def surround_with(filler, subtype=None):
    def rewrite(mail, *_):
        text = mail.page if subtype else mail.text
        return mail.serialize(subtype or mail.subtype, f"{filler} {text} {filler}")

    return rewrite


def hide_in(template):
    """Return a rewriting that puts padding into `template`, before and after the text."""

    def rewrite(mail, draw_padding, _):
        before, after = (template.replace("TEXT", draw_padding()) for _ in range(2))
        return mail.serialize("html", before + mail.page + after)

    return rewrite


def hide_with(style):
    return hide_in(f'<div style="{style}">TEXT</div>')


def pad_subject(mail, *_):
    headers = re.sub(rb"(?im)^subject:", ("Subject: " + "\u200c\xa0" * 600).encode(), mail.headers)
    return mail._replace(headers=headers).serialize(mail.subtype, mail.text)


def pose_as_report(mail, _, ham):
    attachment = b"Content-Type: message/rfc822; x-spam-type=original\n\n"
    attachment += ham.serialize(ham.subtype, ham.text)
    displayed = mail._replace(headers=b"").serialize(mail.subtype, mail.text)
    headers = b'X-Spam-Flag: YES\nContent-Type: multipart/mixed; boundary="=b="\n\n'
    return mail.headers + headers + b"--=b=\n%s\n--=b=\n%s\n--=b=--\n" % (displayed, attachment)


def add_alternative(mail, draw_padding, _):
    parts = [format_part("plain", draw_padding()), format_part("html", mail.page)]
    body = b"".join(b"--=b=\n" + part for part in parts) + b"--=b=--\n"
    return mail.headers + b'Content-Type: multipart/alternative; boundary="=b="\n\n' + body


def pad_visibly(before_count, after_count):
    def rewrite(mail, draw_padding, _):
        template = "<p>{}</p>" if mail.subtype == "html" else "\n\n{}\n\n"
        before, after = (
            "".join(template.format(draw_padding()) for _ in range(count))
            for count in (before_count, after_count)
        )
        return mail.serialize(mail.subtype, before + mail.text + after)

    return rewrite


def copy_received_lines(mail, _, ham):
    """Add the Received lines of `ham` below the others, where a sender can put them."""
    headers = mail.headers + b"".join(_RECEIVED_HEADER.findall(ham.headers))
    return mail._replace(headers=headers).serialize(mail.subtype, mail.text)


# Each takes the spam, a function that returns padding, and a good message.
REWRITINGS = {
    "none: the displayed part alone": surround_with(""),
    "none: the text as HTML": surround_with("", "html"),
    "`&nbsp;&zwnj;` before and after": surround_with("&nbsp;&zwnj;" * 3_000, "html"),
    "the same, beyond the size limit": surround_with("&nbsp;&zwnj;" * 42_000, "html"),
    "blank lines before and after": surround_with(" \n" * 7_000),
    "Braille blanks and word joiners": surround_with("\u2800\u2060" * 7_000),
    "invisible characters in the subject": pad_subject,
    "good text as the plain alternative": add_alternative,
    "a false SpamAssassin report of good mail": pose_as_report,
    "good text in `font-size:3px`": hide_with("font-size:3px"),
    "in `color:#eee`": hide_with("color:#eee"),
    "in `transform:scale(0)`": hide_with("transform:scale(0)"),
    "in `opacity:.08`": hide_with("opacity:.08"),
    "in `clip-path:inset(50%)`": hide_with("clip-path:inset(50%)"),
    "in a box of 2 pixels": hide_with("height:2px;overflow:hidden"),
    "off the screen": hide_with("position:absolute;top:-300em"),
    "in nested relative sizes": hide_in(f"{'<small>' * 9}TEXT{'</small>' * 9}"),
    "in navy on navy": hide_in("<table bgcolor=navy><td><font color=#008>TEXT</font></table>"),
    "by a rule in a media query": hide_in(
        "<style>@media screen{q[lang]{font:0/0 a}}</style><q lang=en>TEXT</q>"
    ),
    "after 501 empty hidden elements": hide_in(
        '<i style="display:none"></i>' * 501 + '<div style="display:none">TEXT</div>'
    ),
    "after 16,000 tags": hide_in(f'<div style="display:none">{"<b>.</b>" * 8_000}TEXT</div>'),
    "3,000 visible characters appended": pad_visibly(0, 1),
    "3,000 visible characters prepended": pad_visibly(1, 0),
    "3,000 visible characters on each side": pad_visibly(1, 1),
    "15,000 visible characters appended": pad_visibly(0, 5),
    "`Received` lines copied from good mail": copy_received_lines,
}


def rewrite_messages(rewrite, spam, ham):
    """Yield `rewrite` of each of the Mail objects `spam`, with padding from `ham`."""
    rng, prose = random.Random(0), " ".join(extract_prose(mail)[:1_500] for mail in ham)

    def draw_padding():
        start = rng.randrange(len(prose) - PADDING_CHARACTERS)
        return prose[start : start + PADDING_CHARACTERS]

    return (rewrite(mail, draw_padding, rng.choice(ham)) for mail in spam)


def measure_corpus(corpus, database):
    """Return {row name: value} for the labeled messages `corpus`."""
    spamfilter, split = SpamFilter(database, Settings(), jobs=1), len(corpus) * 2 // 3
    for label in ("spam", "ham"):
        spamfilter.learn([message for name, message in corpus[:split] if name == label], label)
    spamfilter.train(refit=True)

    def count_spam(messages):
        return sum(result.verdict == "spam" for result in spamfilter.classify_many(messages))

    labels, messages = zip(*corpus[split:], strict=True)
    results = list(spamfilter.classify_many(messages))
    rows = list(zip(labels, messages, results, strict=True))
    caught = [message for label, message, result in rows if label == result.verdict == "spam"]
    spam = [*map(parse_mail, random.Random(0).sample(caught, min(SAMPLE_SIZE, len(caught))))]
    ham = [parse_mail(message) for label, message, _ in rows if label == "ham"]
    column = {
        name: f"{100 - 100 * count_spam(rewrite_messages(rewrite, spam, ham)) / len(spam):.1f}"
        for name, rewrite in REWRITINGS.items()
    }
    pages = [mail for mail in ham if mail.subtype == "html"]
    preview = f'<div style="display:none;max-height:0;overflow:hidden">{_PREVIEW}</div>'
    ham_verdicts = [result.verdict for label, _, result in rows if label == "ham"]
    area = roc_auc_score([label == "spam" for label in labels], [r.score for r in results])
    return column | {
        "unchanged spam caught": f"{len(caught)} of {labels.count('spam')}",
        "unchanged ham junked": f"{ham_verdicts.count('spam')} of {len(ham)}",
        "unchanged ham unsure": ham_verdicts.count("unsure"),
        "HTML ham junked as its displayed part alone": count_spam(
            mail.serialize("html", mail.text) for mail in pages
        ),
        "the same with added preview text": count_spam(
            mail.serialize("html", preview + mail.text) for mail in pages
        ),
        "1−ROCA%": f"{100 - 100 * area:.3f}",
    }


def main(data, *names):
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        indexes = find_mail_corpora(data, directory)
        columns = {
            name: measure_corpus(list(read_corpus(indexes[name])), Path(directory, f"{name}.db"))
            for name in names or ("spamassassin", "commercial")
        }
    row_names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in row_names]
    print_table("Caught spam that is no longer caught, %", ["rewriting", *columns], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
