"""Plain texts, and tables of texts in CSV, TSV or JSON Lines."""
