"""Mailbox formats, folder roles and account layouts."""
