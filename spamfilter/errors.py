"""Errors that the user can correct. Each message is one line that says how."""


class SpamfilterError(Exception):
    """The base class of every error that spamfilter raises deliberately."""


class SourceError(SpamfilterError):
    """A path is missing, is unreadable or contains no documents."""


class UnsupportedFormatError(SourceError):
    """A file has no readable format. Inside a directory or archive, such a file is skipped."""


class TransientSourceError(SourceError):
    """A failure, such as a dropped IMAP connection, after which a retry may succeed."""


class SettingsError(SpamfilterError):
    """A setting or parameter is unknown or has an invalid value."""


class StoreError(SpamfilterError):
    """The database cannot be opened or written."""


class NotTrainedError(SpamfilterError):
    """The database has not yet learned two classes."""
