"""Moves spam from an inbox to Junk and learns from the user's moves, in a Maildir or over IMAP."""
