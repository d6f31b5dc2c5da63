"""Decides from the messages in an input whether it is a whole account or a plain collection."""

from spamfilter.errors import SourceError
from spamfilter.labels import SPAM
from spamfilter.sources.mail import account_layout as layout
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name, is_named_for_spam
from spamfilter.training.candidates import Candidate
from spamfilter.training.inputs import LabelSource, TrainingInput


def accepts_only_mail(candidates: list[Candidate], training_input: TrainingInput) -> bool:
    """Return whether the input is an account. Any other directory may hold plain texts to learn."""
    mail = [candidate for candidate in candidates if not candidate.is_loose_text]
    if mail and training_input.label is LabelSource.FOLDER:
        return True
    roles = {candidate.role for candidate in mail} - {None, training_input.path_role}
    if mail and mail[0].label == SPAM:
        roles.discard(FolderRole.JUNK)  # one collection of spam among others
    root = training_input.path
    return bool(roles) or any(layout.is_in_takeout(c.source, root) for c in candidates)


def is_account_given_as_spam(candidates: list[Candidate], training_input: TrainingInput) -> bool:
    """Return whether --spam names a whole account. Raise if it may also be a spam collection."""
    if not (isinstance(training_input.label, str) and candidates and candidates[0].label == SPAM):
        return False
    root, roles = training_input.path, {candidate.role for candidate in candidates}
    if roles == {FolderRole.JUNK}:
        return False
    sources = {candidate.source for candidate in candidates}
    if FolderRole.JUNK in roles and (
        layout.is_maildir_tree(root, sources)
        or training_input.is_also_ham
        or any(candidate.junk_folders for candidate in candidates)
        or not roles.isdisjoint({FolderRole.INBOX, FolderRole.SENT, FolderRole.CHATS})
        or any(layout.is_in_takeout(source, root) for source in sources)
    ):
        return True
    folders = {layout.get_folder_name(source, root, None) for source in sources}
    folders.discard(layout.get_folder_name(root, root, None))
    # Roles come from flags and labels too, and a message's file name gives it none.
    folder_roles = roles & {get_role_from_name(n) for folder in folders for n in folder.split("/")}
    if FolderRole.JUNK not in roles and (
        FolderRole.SENT in roles - {training_input.path_role}
        or FolderRole.INBOX in folder_roles
        or layout.has_junk_subfolder(root)
    ):
        raise SourceError(
            f"{root} looks like a whole account, but no junk folder with mail was found in it; "
            "give --spam only the folders that hold spam, such as a Maildir's cur and new."
        )
    other_folders = [f for f in folders if not any(map(is_named_for_spam, f.split("/")))]
    if other_folders and FolderRole.JUNK in folder_roles:
        raise SourceError(
            f"{root} holds a junk folder beside {min(other_folders)}, which may be good mail; "
            "give --spam only the folders that hold spam, or give the path under --ham as well."
        )
    return False
