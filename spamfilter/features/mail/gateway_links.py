"""Restores the links that Microsoft's and Proofpoint's mail gateways rewrite."""

import re

from stringzilla import find

from spamfilter.features.mail.transfer_encodings import decode_base64

_MAX_LINKS = 500
_MAX_WRAPPERS = 3  # a forwarded message may have passed through several gateways
_URL = r"[\w%.~!*+/:=?@$|-]"
_PARAMETERS = rf"(?:&(?:amp;)?(?:data|sdata|reserved|[a-z])={_URL}*+)*+"
_REWRITTEN_LINK = (
    r"(?a)https?://(?:"
    r"(?:[\w-]{1,40}\.)?safelinks\.protection\.(?:outlook\.com|office365\.us|outlook\.cn)/"
    rf"[\w/.-]{{0,40}}\?url=(?P<percent>(?:{_URL}|[()]){{1,4000}}+){_PARAMETERS}"
    r"|urldefense\.(?:proofpoint\.com|com|us)/(?:"
    rf"v(?P<version>[12])/url\?u=(?P<escaped>{_URL}{{1,4000}}+){_PARAMETERS}"
    r"""|v3/__(?P<masked>(?:(?!__;)[^\s"<>]){1,4000}+)"""
    r"(?:__;(?P<characters>[\w-]{0,4000}+)!?[\w!-]*+(?:\$|%24)?)?"
    r"))"
)
# Outlook also saves the original link and its signature as attributes.
_ADDED_ATTRIBUTE = r'(?i)\s(?:originalsrc|shash)="[^"<>]*+"'
_RUN_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"  # from 2 to 65


def unwrap_links(text: str) -> str:
    """Return the plain text or HTML `text` with each rewritten link replaced by its target."""
    for _ in range(_MAX_WRAPPERS):
        if find(text, "safelinks.protection.") < 0 and find(text, "//urldefense.") < 0:
            break
        text = re.sub(_REWRITTEN_LINK, _restore_link, text, count=_MAX_LINKS)
        text = re.sub(_ADDED_ATTRIBUTE, "", text, count=2 * _MAX_LINKS)
    return text


def _restore_link(match: re.Match[str]) -> str:
    from urllib.parse import quote, unquote  # a slow import

    if match["masked"]:
        link = _unmask_characters(match["masked"], match["characters"] or "")
    elif match["version"] == "2":
        link = unquote(match["escaped"].replace("-", "%").replace("_", "/"))
    else:
        link = unquote(match["percent"] or match["escaped"])
    # A sender can write such a link too, and its target must not become markup.
    return quote(link, safe="%/:?#[]@!$&()*+,;=|")


def _unmask_characters(masked: str, encoded_characters: str) -> str:
    """Decode Proofpoint's version 3, in which `*` stands for one character and `**X` for a run."""
    encoded = encoded_characters.replace("-", "+").replace("_", "/").encode()
    characters, offset = decode_base64(encoded).decode(errors="replace"), 0

    def take_characters(mask: re.Match[str]) -> str:
        nonlocal offset
        start, offset = offset, offset + (_RUN_LENGTHS.index(mask[1]) + 2 if mask[1] else 1)
        return characters[start:offset]

    link = re.sub(r"(?a)\*(?:\*([\w-]))?", take_characters, masked, count=len(characters) + 1)
    return re.sub(r"(?i)^(https?:/)(?!/)", r"\1/", link)  # it sometimes drops a slash
