"""The steps of `setup`: find the mail, log in, learn, save the account, and start the service."""

import os
import re
import shlex
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from spamfilter.accounts import discovery, saved
from spamfilter.accounts.dialog import Dialog
from spamfilter.accounts.login_setup import LoginOptions, set_up_login
from spamfilter.accounts.providers import find_account_url
from spamfilter.accounts.service import Service, ServiceError
from spamfilter.delivery.sorting.actions import Action
from spamfilter.delivery.sorting.maildir import MaildirAccount
from spamfilter.delivery.sorting.sorter import Sorter
from spamfilter.errors import NotTrainedError, SourceError
from spamfilter.filter import SpamFilter
from spamfilter.sources.dispatch import is_imap_url, read_path, validate_paths
from spamfilter.sources.imap import account as imap
from spamfilter.sources.imap.folders import get_folder, list_folders
from spamfilter.sources.imap.session import Session
from spamfilter.sources.imap.url import format_imap_url, parse_imap_url
from spamfilter.sources.mail import maildir
from spamfilter.sources.mail.folder_roles import FolderRole, get_role_from_name
from spamfilter.store.training_database import open_for_reading
from spamfilter.text import format_count
from spamfilter.training.runs import TrainingReport

_ADDRESS = re.compile(r"[^\s/@:]+@[\w.-]+\.[\w-]+")


@dataclass
class AccountSetup:
    """Sets up accounts for `spamfilter`. `junk_folder` overrides detection."""

    spamfilter: SpamFilter
    dialog: Dialog
    login_options: LoginOptions = field(default_factory=LoginOptions)
    junk_folder: str | None = None
    remaining_count: int = 0  # messages that a daily download limit left for later
    failed_locations: list[str] = field(default_factory=list)

    def add_account(self, text: str) -> None:
        """Set up the saved name, mail address, IMAP URL or path `text`."""
        location = self._resolve_location(text)
        (self._add_imap_account if is_imap_url(location) else self._add_local_store)(location)

    def add_found_accounts(self) -> None:
        """Set up the saved accounts and the local stores, or else the address that is asked for."""
        accounts = saved.load_accounts(self.spamfilter.database)
        descriptions = {account.location: name for name, account in accounts.items()}
        for program, path in discovery.find_local_stores():
            if not saved.find_account(self.spamfilter.database, path):
                descriptions[path] = f"{program} mail in {path}"
        selected = []
        for location, description in descriptions.items():
            self.dialog.say(f"Found {description}.")
            selected += [location] * self.dialog.confirm("Use it?")
        if not selected and not self.dialog.is_interactive:
            raise SourceError(
                "No mail was found on this computer; give your address, as in "
                "`spamfilter setup ann@example.com`, an imaps:// URL or a path."
            )
        for location in selected or [self.dialog.ask("Your e-mail address").strip()]:
            self._try_account(location)

    def offer_service(self, service: Service | None) -> None:
        """Install `service` if the user agrees, or else say how to sort."""
        if not (records := saved.describe_accounts(self.spamfilter.database)):
            return
        can_log_in = any(record["login"] != "environment" for record in records)
        if service and not can_log_in:
            self.dialog.say("A background service is not installed, since it could not log in.")
        elif service and (
            service.is_installed or self.dialog.confirm("Keep sorting in the background?")
        ):
            try:
                service.install()
                self.dialog.say(f"New spam is now moved to Junk by the service {service.path}.")
                self.dialog.say("To see what it has done, run `spamfilter history`.")
                return
            except ServiceError as error:
                self.dialog.say(f"{service.path} is written, but could not be started: {error}")
        self.dialog.say("To move new spam to Junk, run `spamfilter sort`, or `sort --watch`.")

    def _try_account(self, text: str) -> None:
        """One account's failure does not stop the others."""
        try:
            self.add_account(text)
        except SourceError as error:
            self.spamfilter.observer.warn(str(error))
            self.failed_locations.append(text)

    def _resolve_location(self, text: str) -> str:
        if entry := saved.load_accounts(self.spamfilter.database).get(text):
            return entry.location
        if is_imap_url(text):
            return text
        if os.path.exists(path := os.path.abspath(os.path.expanduser(text))):
            return path
        if not _ADDRESS.fullmatch(text):
            # `text` is omitted, because it may be a mistyped URL with a password.
            raise SourceError(
                "ACCOUNT must be an e-mail address, an imaps:// URL or an existing path."
            )
        configured = discovery.find_configured_urls()
        matching = (url for url in configured if parse_imap_url(url).user.lower() == text.lower())
        if url := find_account_url(text) or next(matching, None):
            return url
        domain = text.rpartition("@")[2]
        if not self.dialog.is_interactive:
            raise SourceError(
                f"The mail server of {domain} is not known; give it as imaps://{text}@SERVER."
            )
        self.dialog.say(f"The mail server of {domain} is not known. Your mail program shows it.")
        return format_imap_url(text, self.dialog.ask("IMAP server", f"imap.{domain}").strip())

    def _add_imap_account(self, location: str) -> None:
        url, spamfilter = parse_imap_url(location), self.spamfilter
        account_url = format_imap_url(url.user, url.host, url.port, url.implicit_tls)
        self.dialog.say(f"Connecting to {url.host} as {url.user}.")
        set_up_login(url, self.login_options, self.dialog)
        account = self._merge_saved_account(location)
        with open_for_reading(spamfilter.database) as database:
            stored_names = database.read_junk_folders()
        junk_names = [account.junk_folder] if account.junk_folder else []
        with closing(Session(url, spamfilter.observer.warn)) as session:
            existing_folders = list_folders(session)
            for name in (url.folder, *junk_names):
                get_folder(existing_folders, name)  # raises if it does not exist
            folders = imap.plan_folders(session, account_url, [*junk_names, *stored_names])
            self.dialog.show_plan({f: imap.count_messages(session, f) for f in folders})
        if not self.dialog.confirm("Learn from these folders? No mail is moved or marked as read."):
            self.dialog.say("Nothing was learned. To name another Junk folder, add --junk-folder.")
            saved.delete_unused_login(spamfilter.database, account)
            return
        report = spamfilter.train(account_url, junk_folders=junk_names)
        self.dialog.show_report(report, include_folders=False)
        self.remaining_count += report.remaining
        self._save_account(account)

    def _add_local_store(self, path: str) -> None:
        account = self._merge_saved_account(path)
        try:
            store = MaildirAccount(path, account.junk_folder)
        except SourceError:
            store = None
        self.dialog.say(f"Learning from {path}.")
        if store:
            store.find_junk_folder()  # raises if --junk-folder does not exist
        report = self._train_locally(store.root if store else path, account.junk_folder, store)
        self.dialog.show_report(report, include_folders=True)
        if store:
            self._save_account(account)
            return
        urls = discovery.find_configured_urls(path)
        self.dialog.say("Mail in this store can be learned, but it is sorted on its server.")
        for url in urls:
            if saved.find_account(self.spamfilter.database, url):
                continue
            if self.dialog.is_interactive and self.dialog.confirm(f"Set up {url} too?"):
                self._try_account(url)
            else:
                self.dialog.say(f"To have it sorted, run `spamfilter setup {shlex.quote(url)}`.")
        if not urls:
            self.dialog.say("To have it sorted, run `spamfilter setup` with your e-mail address.")

    def _train_locally(
        self, root: str, junk_folder: str | None, store: MaildirAccount | None
    ) -> TrainingReport:
        """Learn the account at `root`, even if it holds no spam yet."""
        if not junk_folder:
            junk_paths = _find_junk_paths(root)
            if junk_paths and not any(map(_has_mail, junk_paths)):
                return self.spamfilter.train(ham=root)
            if store and not junk_paths:  # any other folder may be Junk under an unusual name
                self.dialog.say("No Junk folder was found, so only the inbox is learned.")
                paths = [os.path.join(store.name, name) for name in maildir.MESSAGE_SUBDIRECTORIES]
                return self.spamfilter.train(ham=paths)
        return self.spamfilter.train(root, junk_folders=[junk_folder] if junk_folder else [])

    def _merge_saved_account(self, location: str) -> saved.SavedAccount:
        """Return the account at `location`, with the settings that an earlier run saved."""
        entry = saved.find_account(self.spamfilter.database, location)
        account = replace(entry[1], location=location) if entry else saved.SavedAccount(location)
        return replace(account, junk_folder=self.junk_folder or account.junk_folder)

    def _save_account(self, account: saved.SavedAccount) -> None:
        spamfilter = self.spamfilter
        is_new = not saved.find_account(spamfilter.database, account.location)
        self.dialog.say(f"Saved the account {saved.save_account(spamfilter.database, account)}.")
        if not is_new:
            return
        # The first scan records the existing mail, so all that arrives from now on is sorted.
        listener = _ScanListener(self.dialog)
        with closing(Sorter(spamfilter, account.location, listener, account.junk_folder)) as sorter:
            try:
                sorter.sort_inbox()
            except NotTrainedError:
                return  # the report has said so
            except SourceError as error:
                spamfilter.observer.warn(f"{error} Sorting starts with the first `sort`.")
        self.dialog.say("Mail that is already there stays where it is.")


@dataclass
class _ScanListener:
    """A scan has actions only if `sort` has served the account before it was saved."""

    dialog: Dialog

    def report_actions(self, actions: list[Action]) -> None:
        if moves := [action for action in actions if action.target]:
            self.dialog.say(
                f"Moved {format_count(len(moves), 'new message')} to {moves[0].target}."
            )

    def confirm_moves(self, actions: list[Action]) -> bool:
        return False

    def report_status(self, message: str) -> None:
        pass


def _find_junk_paths(root: str) -> list[str]:
    """Return the files and directories below `root` that are named like a Junk folder."""
    paths = []
    for parent, directories, files in os.walk(root):
        names = (n for n in (*directories, *files) if get_role_from_name(n) is FolderRole.JUNK)
        paths += [os.path.join(parent, name) for name in names]
        directories[:] = set(directories) - set(maildir.SUBDIRECTORIES)
    return paths


def _has_mail(path: str) -> bool:
    with suppress(SourceError):  # as for a mail client's index
        chunks = (c for p in validate_paths(path) for c in read_path(p, warn=lambda _: None))
        return any(document.content for chunk in chunks for document in chunk.read())
    return False
