"""Extracts the prose of a document, with one module for each syntax.
`syntaxes` selects the module, and `guards` decides whether a word of the prose may be replaced."""
