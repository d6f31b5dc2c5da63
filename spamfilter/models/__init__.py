"""Statistical models that take and return arrays, with no knowledge of mail, files or SQL."""
