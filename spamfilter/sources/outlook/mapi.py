"""The MAPI properties of a message, recipient, attachment or folder, as MS-OXPROPS defines them."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum

UNICODE_TYPE = 0x001F
# A larger attachment keeps its name and type, but not its content.
MAX_ATTACHMENT_BYTES = 2**20
_READ_FLAG, _UNSENT_FLAG = 0x1, 0x8
_MAIL_CLASSES = ("ipm.note", "ipm.schedule.meeting", "report.")
# The Windows code pages that Python does not know as `cpNUMBER`.
_ENCODINGS = {
    1200: "utf-16-le",
    10000: "mac-roman",
    20866: "koi8-r",
    21866: "koi8-u",
    38598: "iso8859-8",
    51932: "euc-jp",
    51936: "gbk",
    51949: "cp949",
    54936: "gb18030",
    65000: "utf-7",
    **dict.fromkeys([50220, 50221, 50222], "iso2022-jp-ext"),
    **{28590 + part: f"iso8859-{part}" for part in (*range(1, 10), 13, 15)},
}


class Tag(IntEnum):
    MESSAGE_CLASS = 0x001A
    SUBJECT = 0x0037
    SUBMIT_TIME = 0x0039
    TRANSPORT_HEADERS = 0x007D
    RECIPIENT_TYPE = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    DELIVERY_TIME = 0x0E06
    MESSAGE_FLAGS = 0x0E07
    BODY = 0x1000
    COMPRESSED_RTF = 0x1009
    HTML = 0x1013
    MESSAGE_ID = 0x1035
    REFERENCES = 0x1039
    IN_REPLY_TO = 0x1042
    DISPLAY_NAME = 0x3001
    ADDRESS = 0x3003
    TOP_FOLDER_ID = 0x35E0
    OUTBOX_ID = 0x35E2
    TRASH_ID = 0x35E3
    SENT_ID = 0x35E4
    DRAFTS_ID = 0x36D7
    SPECIAL_FOLDER_IDS = 0x36D8
    ATTACHMENT_DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    ATTACHMENT_METHOD = 0x3705
    FILE_NAME = 0x3707
    MEDIA_TYPE = 0x370E
    SMTP_ADDRESS = 0x39FE
    INTERNET_CODE_PAGE = 0x3FDE
    MESSAGE_CODE_PAGE = 0x3FFD
    SENDER_SMTP_ADDRESS = 0x5D01


TAGS = frozenset(Tag)


@dataclass
class Item:
    properties: Mapping[int, tuple[int, bytes]]  # tag -> (type, undecoded value)
    recipients: list[Item] = field(default_factory=list)
    attachments: list[Item] = field(default_factory=list)
    embedded_message: Item | None = None  # the content of an attachment that is a message

    def get_bytes(self, tag: Tag) -> bytes:
        return self.properties.get(tag, (0, b""))[1]

    def get_integer(self, tag: Tag, size: int = 4) -> int:
        return int.from_bytes(self.get_bytes(tag)[:size], "little")

    def get_text(self, *tags: Tag, encoding: str = "cp1252") -> str:
        """Return the first of `tags` that has a value. `encoding` applies unless it is Unicode."""
        for tag in tags:
            value_type, value = self.properties.get(tag, (0, b""))
            text = value.decode("utf-16-le" if value_type == UNICODE_TYPE else encoding, "replace")
            if text := text.rstrip("\0"):
                return text
        return ""

    def get_encoding(self, *code_page_tags: Tag) -> str:
        """Return the encoding of the first known code page among `code_page_tags`."""
        for code_page in map(self.get_integer, code_page_tags):
            with suppress(LookupError):
                return codecs.lookup(_ENCODINGS.get(code_page, f"cp{code_page}")).name
        return "cp1252"

    @property
    def is_mail(self) -> bool:
        """Whether this is a message, not a contact, appointment, task, note or feed article."""
        message_class = self.get_text(Tag.MESSAGE_CLASS).lower()
        return message_class in ("", "ipm") or message_class.startswith(_MAIL_CLASSES)

    @property
    def is_read(self) -> bool | None:
        has_flags = Tag.MESSAGE_FLAGS in self.properties
        return bool(self.get_integer(Tag.MESSAGE_FLAGS) & _READ_FLAG) if has_flags else None

    @property
    def is_unsent(self) -> bool:
        return bool(self.get_integer(Tag.MESSAGE_FLAGS) & _UNSENT_FLAG)
