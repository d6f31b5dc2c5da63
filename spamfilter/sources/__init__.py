"""Reads mailboxes, directories, archives and tables of texts as a stream of documents.
The entry point is `dispatch.read_path`, which detects the format."""
