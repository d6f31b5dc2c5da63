"""Builds a lexicon from word lists, texts and known typos."""
