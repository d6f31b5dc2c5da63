"""Infers the role of a mail folder from its name or from Gmail labels."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import lru_cache

from spamfilter.fileio.streams import COMPRESSED_SUFFIXES
from spamfilter.sources.mail.maildir import MESSAGE_SUBDIRECTORIES


class FolderRole(StrEnum):
    """In order of precedence: a Junk folder inside Trash is junk, and Inbox ranks last."""

    JUNK = "Junk"
    TRASH = "Trash"
    DRAFTS = "Drafts"
    CHATS = "Chats"
    SENT = "Sent"
    FEEDS = "Feeds"
    INBOX = "Inbox"


_NAMES = {
    FolderRole.JUNK: """junk, spam, junk mail, junk e-mail, junk email, junkmail, bulk, bulk mail,
        junk-e-mail, spamverdacht, unerwünscht, courrier indésirable, indésirables, pourriel,
        pourriels, correo no deseado, no deseado, correo basura, posta indesiderata, indesiderata,
        lixo eletrônico, lixo eletrónico, ongewenste e-mail, ongewenst, skräppost, uønsket e-post,
        søppelpost, uønsket mail, roskaposti, wiadomości-śmieci, nevyžádaná pošta, levélszemét,
        gereksiz, gereksiz e-posta, istenmeyen, istenmeyen e-posta, istenmeyen posta, önemsiz,
        önemsiz e-posta, спам, нежелательная почта, ανεπιθύμητα, 垃圾邮件, 垃圾郵件,
        迷惑メール, 스팸, 스팸함, 스팸편지함, 정크 메일""",
    FolderRole.TRASH: """trash, bin, deleted, deleted items, deleted messages, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos, prullenbak,
        verwijderde items, papperskorgen, papperskorg, papirkurv, roskakori, kosz, koš, kuka,
        çöp kutusu, корзина, удаленные, удалённые, кошик, 已删除, 已删除邮件, 垃圾桶, 废件箱,
        ゴミ箱, ごみ箱, 휴지통""",
    FolderRole.DRAFTS: """drafts, draft, templates, outbox, unsent messages, entwürfe, entwurf,
        postausgang, brouillons, brouillon, borradores, borrador, bozze, rascunhos, concepten,
        utkast, kladder, luonnokset, wersje robocze, kopie robocze, koncepty, piszkozatok,
        taslaklar, черновики, чернетки, 草稿, 草稿箱, 下書き, 임시보관함""",
    FolderRole.CHATS: "chats, chat, чаты, чат, 聊天, チャット, 채팅",
    FolderRole.SENT: """sent, sent items, sent mail, sent-mail, sent messages, gesendet,
        gesendete elemente, gesendete objekte, envoyés, envoyé, messages envoyés, éléments envoyés,
        enviados, enviado, elementos enviados, posta inviata, inviata, inviati, itens enviados,
        e-mails enviados, verzonden, verzonden items, verzonden berichten, skickat, sendt,
        lähetetyt, wysłane, odeslané, odeslaná pošta, elküldött levelek, gönderilmiş postalar,
        отправленные, надіслані, 已发送, 已发邮件, 已发送邮件, 寄件備份, 送信済み,
        送信済みメール, 보낸편지함""",
    FolderRole.INBOX: """inbox, posteingang, boîte de réception, recibidos, bandeja de entrada,
        posta in arrivo, caixa de entrada, postvak in, inkorgen, innboks, indbakke, saapuneet,
        odebrane, doručená pošta, gelen kutusu, входящие, вхідні, 收件箱, 收件匣, 受信トレイ,
        받은편지함""",
}
_ROLES = {name.strip(): role for role, names in _NAMES.items() for name in names.split(",")}
# Gmail has no such system folders, so these labels are user-defined.
_GMAIL_USER_LABELS = {"bulk", "bulk mail", "templates", "outbox"}
_SPAM_WORDS = {"spam", "spams", "junk", "phish", "phishing", "scam", "scams"}
_NEGATIONS = {"no", "non", "not", "kein", "ham", "false"}
_IGNORED_COMPONENTS = {"", "sbd", "mbox", "mbx", "[gmail]", "[google mail]"}
_IGNORED_COMPONENTS |= {suffix.removeprefix(".") for suffix in COMPRESSED_SUFFIXES}


def merge_roles(*roles: FolderRole | None) -> FolderRole | None:
    """Return the one of `roles` with the highest precedence."""
    return next((role for role in FolderRole if role in roles), None)


def get_role_from_name(name: str) -> FolderRole | None:
    """Return the role of a folder `name`, such as `Junk.mbox`, `.INBOX.Sent` or `Trash-1.sbd`."""
    return merge_roles(*map(_get_component_role, name.split(".")))


def get_role_from_path(path: str) -> FolderRole | None:
    """Return the role of the last component of `path`. `cur` and `new` stand for their Maildir."""
    parent, name = os.path.split(os.path.abspath(path))
    return get_role_from_name(os.path.basename(parent) if name in MESSAGE_SUBDIRECTORIES else name)


@lru_cache(maxsize=4096)
def get_role_from_gmail_labels(header: bytes) -> FolderRole | None:
    """Return the role of a message whose X-Gmail-Labels value is `header`."""
    labels = set(map(normalize_name, parse_gmail_labels(header))) - _GMAIL_USER_LABELS
    return merge_roles(*map(_get_component_role, labels))


def parse_gmail_labels(header: bytes) -> list[str]:
    """Return the decoded labels in `header`, the value of X-Gmail-Labels."""
    from fast_mail_parser import parse_email

    labels = parse_email(b"Subject:" + header + b"\n\n", mode="metadata").subject
    # A quoted label is user-defined and may contain commas.
    return [quoted or bare for quoted, bare in re.findall(r'\s*+"([^"]*)"|([^,]+)', labels)]


def normalize_name(name: str) -> str:
    """Return `name` in lowercase, decoded from IMAP UTF-7, and in NFC, since macOS stores NFD."""
    name = re.sub(r"&[A-Za-z0-9+,]+-", _decode_imap_utf7, name)
    # Turkish İ would become an i with a combining dot.
    return unicodedata.normalize("NFC", name).strip().replace("İ", "i").lower()


def _decode_imap_utf7(match: re.Match[str]) -> str:
    from imapclient import imap_utf7

    try:
        return str(imap_utf7.decode(match[0].encode()))
    except UnicodeDecodeError:  # a literal ampersand, as in `R&D-notes`
        return match[0]


def _get_component_role(component: str) -> FolderRole | None:
    # Thunderbird appends a number to a duplicate name.
    return _ROLES.get(re.sub(r"-\d+$", "", normalize_name(component)))


@lru_cache(maxsize=4096)
def is_named_for_spam(name: str) -> bool:
    """Return whether `name` denotes spam, like `spam_2` and `Old phishing`, unlike `not spam`."""
    words = set(re.findall(r"[^\W\d_]+", normalize_name(name))) - _IGNORED_COMPONENTS
    # A longer name is no evidence, as Takeout's "All mail Including Spam and Trash" shows.
    has_spam_word = len(words) <= 2 and not words.isdisjoint(_SPAM_WORDS)
    is_junk = has_spam_word or get_role_from_name(name) is FolderRole.JUNK
    return is_junk and words.isdisjoint(_NEGATIONS)


@lru_cache(maxsize=4096)
def is_ambiguous_junk_folder(folder: str) -> bool:
    """Return whether `folder` merely has a junk name in its path: `Work/Bulk`, `Junk/NotSpam`."""
    *parents, name = folder.split("/")
    if FolderRole.JUNK in map(get_role_from_name, parents):
        return True
    components = ".".join([*(p for p in parents if p.endswith(".sbd")), name]).split(".")
    roles = [
        get_role_from_name(c) for c in components if normalize_name(c) not in _IGNORED_COMPONENTS
    ]
    roles = [role for role in roles if role is not FolderRole.INBOX]
    return get_role_from_name(name) is FolderRole.JUNK and roles != [FolderRole.JUNK]


def may_be_junk(folder: str, role: FolderRole | None) -> bool:
    """Return whether the name of `folder` suggests junk without settling it."""
    if role is FolderRole.JUNK:
        return is_ambiguous_junk_folder(folder)
    return role is None and is_named_for_spam(folder.rpartition("/")[2])


def select_junk_folder(paths: Iterable[str]) -> str | None:
    """Return the Junk folder among the dot-separated `paths`: not `Archive.Spam` or `Junk.Old`."""
    candidates = []
    for path in paths:
        *parents, name = path.lstrip(".").split(".")
        is_top_level = all(get_role_from_name(parent) is FolderRole.INBOX for parent in parents)
        if is_top_level and get_role_from_name(name) is FolderRole.JUNK:
            candidates.append((name.lower() != "junk", len(parents), path))
    return min(candidates)[2] if candidates else None


def is_ham_folder(path: str, attributes: Collection[str] = ()) -> bool:
    """Return whether a move from Junk to the folder `path`, with IMAP `attributes`, means ham."""
    # Virtual folders such as All Mail list messages that nobody moved there.
    special_uses = ("all", "drafts", "flagged", "important", "junk", "sent", "trash")
    keywords = ("all mail", "deleted", "expunged", "junk", "phish", "quarantine", "spam", "trash")
    return (
        get_role_from_name(path) in (None, FolderRole.INBOX)
        and not any(f"\\{use}" in attributes for use in special_uses)
        and not any(keyword in path.lower() for keyword in keywords)
    )
