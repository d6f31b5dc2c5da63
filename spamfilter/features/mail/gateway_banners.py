"""Removes the tags and banners with which a mail gateway marks mail from outside.

A sender can write a banner too, so a sentence is removed only if it consists of banner words.
"""

import re
from functools import cache

from stringzilla import contains

_WINDOW_CHARACTERS = 700  # a banner is this close to the start or the end of a text
_MAX_OTHER_WORDS = 4  # for the name of an organization
_CONTEXT_CHARACTERS = 80
_MIN_WRAPPED_CHARACTERS = 60
_MAX_BANNER_SOURCE_CHARACTERS = 8_000

_TAG_WORDS = (
    r"(?:(?:caution|warning|attention)[ :!-]{1,3})?"
    r"(?:ext|extern(?:al|[aeo]|es)?|esterno|outside)"
    r"(?:[ _-](?:e-?mail|mail|sender|message|source))?"
    r"(?:[ :-]{1,3}(?:use )?caution)?"
)
_TAG = (
    rf"(?i)(?:[\[{{<] ?{_TAG_WORDS} ?[:!]? ?[\]}}>]|\((?!outside){_TAG_WORDS}\)"
    rf"|(?<![*+#])[*+#]{{1,5}} ?{_TAG_WORDS} ?[*+#]{{1,5}}"
    rf"|(?:^|(?<=: ))(?!outside){_TAG_WORDS}(?=:| - )):? *(?:- )?"
)
_TAG_HINT = re.compile(r"ext(?:ern|\W*[]})>*+#:]| - | e?-?mail| sender)|esterno|outside")
_ORIGIN_HINTS = (
    *("xterna", "xterne", "xterno", "XTERN", "utside", "UTSIDE", "often get"),
    *("erhalb", "xtérieur", "fuera de", "buiten"),
)
_MAIL = r"\b(?:e-?mails?|mail|message|sender|nachricht|courriel|correo|mensaje|bericht)\b"
_ORIGIN = (
    rf"{_MAIL}.{{0,50}}?\b(?:from outside|(?:originated|sent) outside|externally"
    r"|external(?= (?:sender|source|e-?mail|address|domain|account|party|organi|network|to )"
    r"|\W*$|\.)"
    r"|externe[nmr]?\b|externo|au(?:ß|ss)erhalb|extérieur|fuera de|van buiten)"
    rf"|\bextern(?:al|e[nmr]?)\W{{1,3}}(?:{_MAIL}|caution|use caution)"
    r"|(?:caution|warning)\W{1,3}external\b|^\W*external(?:\W*$|[:\]*])|often get email from"
)
# These tell a banner's other sentences from a message that starts with "Please click the link".
_ADVICE = (
    r"\b(?:caution|cautious|careful|take care|warning|attention|notice|alert|not|never|don.t|unless"
    r"|before|only|suspicious|phish\w*|learn why|zjqcm\w+|achtung|vorsicht|nicht|keine|pas|no"
    r"|atención|precaución|let op|niet|geen)\b"
)
_SENTENCE = r"(?:[^.!:\n]|[.!:](?![\s\]*]|$)|\n(?![\r\s]*\n))++[.!:]*+[\]*]*+"
# Microsoft's banner for a first contact has the sender's address and a link to its help page.
_WORD = r"email from \S+@\S+|(?:at )?<?https://aka\.ms/\w+|([^\W_]+)"
_BANNER_WORDS = """
    a account action address alert always an and any anything are as ask asks attachment attachments
    attention authentic aware be been before believe button by came can careful caution cautious
    certain check click clicking come comes coming company confirm contact contain content contents
    credentials desk details do don e email emails embedded ensure enter especially exercise expect
    expected expecting external externally extra files follow following for forward from get give
    has have help helpdesk id if important in information is it its judgment know known learn
    legitimate link links mail malicious may message messages network never not notice of often on
    only open opening or organisation organization originated originates originating our out outside
    password passwords people personal phish phishing please proper provide providing received
    recognise recognize reply replying report requests respond responding s safe security sender
    senders sensitive sent share some someone source sources stop sure suspicious system t take care
    team that the them they think this those to trust trusted unexpected unknown unless untrusted
    use user username validate verified verify warning was were when who why with you your
    zjqcmqryfpfptbannerstart zjqcmqryfpfptbannerend
    absender achtung anhänge auf ausserhalb außerhalb dass dem den denn der die diese einem es
    externe externen externer ihrer inhalt ist keine kennen klicken kommt nachricht nicht oder
    öffnen sei sicher sie stammt und vertrauen von vorsicht wenn wissen
    à avez ce cet cliquez connaissez contenu courriel de est et être expéditeur extérieur externe
    jointes l la le les liens moins n ne ni ou ouvrez pas pièces provient que reconnaissez sauf
    savez si sur sûr un votre vous
    abra adjuntos archivos atención clic contenido correo el electrónico en enlaces es este externo
    fuera haga los menos mensaje no organización originó precaución proviene reconozca remitente se
    seguro sepa y
    afkomstig afzender bericht bijlagen buiten deze dit geen inhoud je kent klik komt let niet op
    organisatie tenzij u van veilig vertrouwt weet
"""


def remove_external_tag(header: str) -> str:
    """Return the subject or sender `header` without tags such as [EXTERNAL]."""
    return re.sub(_TAG, "", header).strip() if _TAG_HINT.search(header.lower()) else header


def remove_external_banners(text: str) -> str:
    """Return `text` without the banners at its start and its end."""
    if len(text) <= 2 * _WINDOW_CHARACTERS:
        return text if (remainder := _remove_banner(text)) is text else remainder.strip()
    head, tail = text[:_WINDOW_CHARACTERS], text[-_WINDOW_CHARACTERS:]
    if not _mentions_origin(head + tail):
        return text
    middle = text[_WINDOW_CHARACTERS:-_WINDOW_CHARACTERS]
    return (_remove_banner(head) + middle + _remove_banner(tail)).strip()


def remove_banner_element(source: str) -> str:
    """Return the HTML `source` without the first element of its body, if that is only a banner."""
    start = body.start() if (body := re.search(r"(?i)<body\b", source)) else 0
    window = source[start : start + _MAX_BANNER_SOURCE_CHARACTERS]
    if not (first_tag := re.search(r"(?i)<(div|table|p)\b", window)):
        return source
    depth = 0
    for tag in re.finditer(rf"(?i)<(/?){first_tag[1]}\b[^<>]*+>(?:\s*<br\b[^<>]*+>)*+", window):
        depth += -1 if tag[1] else 1
        if not depth:
            text = re.sub(r"<[^<>]*+>|&#?\w+;", " ", window[first_tag.start() : tag.end()])
            if text.strip() and not re.search(r"\w", _remove_banner(text)):
                return source[: start + first_tag.start()] + source[start + tag.end() :]
            break
    return source


def _remove_banner(text: str) -> str:
    """Remove each sentence that states an external origin, and the banner sentences around it."""
    if not _mentions_origin(text):
        return text
    spans = [span for match in re.finditer(_SENTENCE, text) for span in _split_sentence(match)]
    sentences = [" ".join(text[start:end].lower().split()) for start, end in spans]
    counts = [_count_other_words(sentence) for sentence in sentences]
    removed: set[int] = set()
    for index, sentence in enumerate(sentences):
        if index not in removed and _is_banner_origin(sentence, counts[index]):
            removed.add(index)
            for step in (1, -1):
                neighbor = index + step
                while 0 <= neighbor < len(spans) and _is_advice(
                    sentences[neighbor], counts[neighbor]
                ):
                    removed.add(neighbor)
                    neighbor += step
    for index in sorted(removed, reverse=True):
        text = text[: spans[index][0]] + text[spans[index][1] :]
    return text


def _mentions_origin(text: str) -> bool:
    """Search `text` for `_ORIGIN`, but only around `_ORIGIN_HINTS`, because the regex is slow."""
    for hint in _ORIGIN_HINTS:
        if contains(text, hint):
            start, end = max(0, text.find(hint) - _CONTEXT_CHARACTERS), text.rfind(hint)
            context = text[start : end + _CONTEXT_CHARACTERS].lower()
            if re.search(_ORIGIN, " ".join(context.split())):
                return True
    return False


def _split_sentence(match: re.Match[str]) -> list[tuple[int, int]]:
    """Return the span of `match`, or those of its lines if it may include other text."""
    if _count_other_words(match[0].lower()) <= 1:
        return [match.span()]
    # A line break ends a sentence unless the line is long enough to have been wrapped.
    pattern = re.compile(rf"(?:.{{{_MIN_WRAPPED_CHARACTERS},}}\n)*.+")
    return [line.span() for line in pattern.finditer(match.string, *match.span())]


def _is_banner_origin(sentence: str, other_word_count: int) -> bool:
    is_mostly_known = other_word_count <= min(_MAX_OTHER_WORDS, len(sentence.split()) / 2.5)
    return is_mostly_known and bool(re.search(_ORIGIN, sentence))


def _is_advice(sentence: str, other_word_count: int) -> bool:
    is_mostly_known = other_word_count <= min(2, len(sentence.split()) // 8)
    return is_mostly_known and (
        not re.search(r"\w", sentence) or bool(re.search(_ADVICE, sentence))
    )


def _count_other_words(sentence: str) -> int:
    return sum(word not in _build_vocabulary() for word in re.findall(_WORD, sentence) if word)


@cache
def _build_vocabulary() -> frozenset[str]:
    return frozenset(_BANNER_WORDS.split())
