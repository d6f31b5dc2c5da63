"""Decodes a mail message: MIME structure, headers and the visible text of HTML."""
