"""File plumbing: compressed streams, text decoding, delimited rows and atomic writes."""
