"""Describes the form of a message as symbols: its domains, their alignment, and its headers."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from spamfilter.features.mail.domains import find_registrable_domain

if TYPE_CHECKING:
    from spamfilter.features.mail.html import HtmlContent
    from spamfilter.features.mail.mime import ParsedMessage

_MAX_DOMAINS = 8
_MAX_HEADER_NAMES = 60
# An allowlist of what sending software writes: no list of other filters' verdicts is complete.
_SENDER_HEADER_NAME = re.compile(
    rb"""\n( cc | reply-to | sender | to | subject | date | message-id | in-reply-to | references
      | mime-version | content-(?:type|transfer-encoding|language|disposition|description|class|id)
      | list-[\w-]{1,50} | mailing-list | precedence | errors-to | auto-submitted | feedback-id
      | dkim-signature | domainkey-signature | thread-(?:index|topic) | accept-language | user-agent
      | organi[sz]ation | importance | priority | sensitivity | autocrypt | bimi-selector
      | cfbl-[\w-]{1,50} | disposition-notification-to | return-receipt-to | mail-followup-to
      | x-(?: mimeole | priority | msmail-priority | originating-(?:ip|email) | sender | source
        | auto-response-suppress | ms-has-attach | ms-tnef-correlator | accept-language | abuse
        | google-dkim-signature | antiabuse | authenticated-sender | csa-complaints | complaints-to
        | report-abuse(?:-to)? | feedback-id | job | beenthere | mailman-version
        | (?: mailer | php- | source- | unsubscribe | campaign | entity- | sg | ses | mc | msfbl
          | sfmc | mailgun | mandrill | pm | mj | sib | kmail | hs | marketo | roving | github
          )[\w-]{0,45} )
    ):""",
    re.VERBOSE,
)
_ADDRESS_HEADER = re.compile(
    rb"\n(return-path|reply-to|sender|message-id):"
    rb"[^@\n]{0,300}+(?:\n[ \t][^@\n]{0,300}+)?@([\w.-]{1,200})"
)
_SIGNATURE = re.compile(rb"\ndkim-signature:(.{0,500}(?:\n[ \t].{0,500}){0,12})")
_SIGNATURE_TAG = re.compile(rb";\s*+([ds])\s*+=\s*+([\w.-]{1,200})")
_SENDER_ADDRESS = re.compile(r"@([\w.-]{1,200}+)[^@]*+$")
_URL_HOST = re.compile(r"://(?:[^\s/@\"'<>]{0,100}+@)?([\w.-]{1,200})")
_NAME_WORD = re.compile(r"[a-z\d]{3,}")
# The range of a count between two powers of 2, by its bit length.
_BUCKETS = ["0", "1", *(f"{2**bits}-{2 ** (bits + 1) - 1}" for bits in range(1, 32))]


def describe_structure(message: ParsedMessage, body: str, page: HtmlContent | None) -> str:
    """Return the symbols of `message`, one on each line. It displays `body`, and any `page`.

    A symbol is `VIEW:NAME`. A message without a sender's address has none, like a plain text.
    """
    from_domain, symbols = _describe_sender(message.decoded_headers.get("from", "")[:500])
    if not symbols:
        return ""
    headers = message.raw_headers.lower()
    for name, host in dict(_ADDRESS_HEADER.findall(headers)).items():
        symbols += _describe_hosts(name.decode(), (host.decode(),), from_domain)
    if signatures := _SIGNATURE.findall(headers):
        symbols += _describe_signatures(signatures[:3], from_domain)
    link_hosts = _URL_HOST.findall("\n".join([*page.links, body]) if page else body)
    symbols += _describe_hosts("link", _select_hosts(link_hosts), from_domain)
    if images := page.images if page else []:
        image_hosts = _URL_HOST.findall("\n".join(images))
        symbols += _describe_hosts("image", _select_hosts(image_hosts), from_domain)
    parts = ["plain"] * bool(message.plain_texts) + ["html"] * bool(message.html_texts)
    if message.attachments:
        parts += sorted({part.mimetype.partition("/")[0][:20] for part in message.attachments[:20]})
    names = [*dict.fromkeys(_SENDER_HEADER_NAME.findall(headers))][:_MAX_HEADER_NAMES]
    return (
        f"{symbols}form:parts {'+'.join(parts)}\n"
        f"form:links {_BUCKETS[len(link_hosts).bit_length()]}\n"
        f"form:images {_BUCKETS[len(images).bit_length()]}\n"
        f"form:text length {_BUCKETS[len(body).bit_length()]}\n"
        f"form:elements {_BUCKETS[page.element_count.bit_length() if page else 0]}"
    ) + b"\nheader:".join([b"", *names]).decode()


@lru_cache(maxsize=2**12)
def _describe_sender(from_header: str) -> tuple[str, str]:
    """Return the registrable domain and the lines of symbols of `from_header`."""
    sender = from_header.lower()
    if not (address := _SENDER_ADDRESS.search(sender)):
        return "", ""
    domain = find_registrable_domain(address[1])
    symbols = _describe_domain("from", domain)
    for word in _NAME_WORD.findall(sender, 0, address.start())[:12]:
        symbols += f"sender:{word}\n"
    name_words = _NAME_WORD.findall(sender.rpartition("<")[0])
    is_name_in_domain = any(map(address[1].__contains__, name_words))
    name_relation = ("in" if is_name_in_domain else "not in") if name_words else "missing beside"
    return domain, f"{symbols}alignment:name {name_relation} domain\n"


def _describe_signatures(signatures: list[bytes], from_domain: str) -> str:
    tags = _SIGNATURE_TAG.findall(b";".join([b"", *signatures]))
    hosts = _select_hosts([value.decode() for tag, value in tags if tag == b"d"])
    selectors = [f"domain:selector {value.decode()}\n" for tag, value in tags if tag == b"s"]
    return "".join(selectors) + _describe_hosts("dkim", hosts, from_domain)


def _select_hosts(hosts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(hosts))[: 4 * _MAX_DOMAINS]


@lru_cache(maxsize=2**13)
def _describe_hosts(role: str, hosts: tuple[str, ...], from_domain: str) -> str:
    domains = list(dict.fromkeys(map(find_registrable_domain, hosts)))
    symbols = "".join([_describe_domain(role, domain) for domain in domains[:_MAX_DOMAINS]])
    if domains:
        relation = (
            "foreign" if from_domain not in domains else "mixed" if domains[1:] else "aligned"
        )
        symbols += f"alignment:{role} {relation}\n"
    if role == "link":
        symbols += f"form:link domains {_BUCKETS[len(domains).bit_length()]}\n"
    return symbols


def _describe_domain(role: str, domain: str) -> str:
    return f"domain:{role} {domain}\ndomain:{role} .{domain.partition('.')[2]}\n"
