"""Reads the folder and the read flag of each message in an export of Proton Mail.

The export is one directory of `ID.eml` files. `ID.metadata.json` lists the label IDs of a message,
and `labels.json` names the folders and labels that the user created.
"""

import os
from typing import Any

from spamfilter.sources.document import Document
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name, merge_roles
from spamfilter.sources.sidecars import PROTON_LABELS_NAME, PROTON_METADATA_SUFFIX, Sidecars

# From go-proton-api's label_types.go. 1 and 2 are "All drafts" and "All sent", 12 is "Scheduled".
_SYSTEM_LABEL_ROLES = {
    "0": FolderRole.INBOX,
    "3": FolderRole.TRASH,
    "4": FolderRole.JUNK,
    **dict.fromkeys(["2", "7"], FolderRole.SENT),
    **dict.fromkeys(["1", "8", "9", "12"], FolderRole.DRAFTS),
}


def apply_metadata(origin: Document, sidecars: Sidecars) -> Document:
    """Return `origin`, an `.eml` file, with its role and read flag if it is in a Proton export."""
    labels_path = os.path.join(os.path.dirname(origin.source), PROTON_LABELS_NAME)
    label_roles = sidecars.load(labels_path, _parse_label_roles)
    path = origin.source[: origin.source.lower().rindex(".eml")] + PROTON_METADATA_SUFFIX
    match metadata := _parse_payload(sidecars.read(path)):
        case {"LabelIDs": list(label_ids)}:
            roles = [
                _SYSTEM_LABEL_ROLES.get(label_id) or (label_roles or {}).get(label_id)
                for label_id in map(str, label_ids)
            ]
            is_read = not metadata["Unread"] if "Unread" in metadata else None
            return origin._replace(role=merge_roles(origin.role, *roles), is_read=is_read)
    if label_roles is None:
        return origin
    problem = f"{origin.source} is in an unknown Proton folder: {path} is missing or corrupt."
    return origin._replace(problem=problem)


def _parse_label_roles(data: bytes | None) -> dict[str, FolderRole | None] | None:
    """Return the role of each label ID, or None if `data` is not Proton's `labels.json`."""
    labels = _parse_payload(data)
    if not isinstance(labels, list) or not (labels or b'"Payload"' in (data or b"")):
        return None
    if not all(isinstance(label, dict) and {"ID", "Name"} <= label.keys() for label in labels):
        return None
    return {str(label["ID"]): get_role_from_name(str(label["Name"])) for label in labels}


def _parse_payload(data: bytes | None) -> Any:
    """Return the JSON value in `data` without its version wrapper, or None if it is invalid."""
    if not data:
        return None
    import orjson

    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    return value.get("Payload", value) if isinstance(value, dict) else value
