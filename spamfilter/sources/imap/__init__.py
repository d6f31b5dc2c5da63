"""Reads mail from an IMAP server: URLs, credentials, a reconnecting session, and folders."""
