"""Obfuscates spam with the techniques that spammers use to evade word filters."""

import email
import html
import re

_LEET_SYMBOLS = dict(zip("aeios", ["4@", "3", "1!", "0", "5$"], strict=True))
_HOMOGLYPHS = dict(zip("aeopcxyi", "аеорсхуі", strict=True))
_HIDING_TEMPLATES = (
    '<div style="display:none">{}</div>',
    '<span style="font-size:0px">{}</span>',
    '<font color="#ffffff">{}</font>',
    '<p style="visibility: hidden">{}</p>',
)
# Words, but not those in a tag, an entity, a URL or an address, which have to keep working.
_WORD = re.compile(r"<[^<>]*>|&\w+;|\S*(?:://|@)\S*|([A-Za-z]{4,})")


def substitute_leet(word, rng):
    return "".join(
        rng.choice(_LEET_SYMBOLS[c]) if c in _LEET_SYMBOLS and rng.random() < 0.5 else c
        for c in word
    )


def substitute_homoglyphs(word, rng):
    return "".join(_HOMOGLYPHS.get(c, c) if rng.random() < 0.7 else c for c in word)


def space_letters(word, rng):
    return f" {' '.join(word)} " if rng.random() < 0.5 else word


def space_letters_evenly(word, rng):
    """Space out `word` with no wider gap around it, so that adjacent words merge."""
    return " ".join(word) if rng.random() < 0.5 else word


def keep_word(word, rng):
    return word


def obfuscate_message(raw, rewrite, rng, hidden_words=()):
    """Apply `rewrite` to the words of the message `raw`, and hide `hidden_words` in its HTML."""

    def rewrite_text(text):
        return _WORD.sub(lambda match: rewrite(match[1], rng) if match[1] else match[0], text)

    message = email.message_from_bytes(raw)
    subject = rewrite_text(" ".join(str(message.get("Subject", "")).split()))
    del message["Subject"]
    message["Subject"] = "SUBJECT-GOES-HERE"
    for part in message.walk():
        if part.get_content_maintype() != "text":
            continue
        text = rewrite_text(part.get_payload(decode=True).decode("latin-1"))
        subtype = part.get_content_subtype()
        if hidden_words:
            visible_html = text if subtype == "html" else html.escape(text)
            before, after = (
                rng.choice(_HIDING_TEMPLATES).format(" ".join(rng.choices(hidden_words, k=200)))
                for _ in range(2)
            )
            text, subtype = before + visible_html + after, "html"
        del part["Content-Type"], part["Content-Transfer-Encoding"]
        part["Content-Type"] = f"text/{subtype}; charset=utf-8"
        part.set_payload(text.encode().decode("ascii", "surrogateescape"))
    serialized = message.as_bytes(policy=message.policy.clone(max_line_length=None))
    return serialized.replace(b"SUBJECT-GOES-HERE", subject.encode(errors="replace"), 1)
