"""The digest that links a stored message to its copies. It must never change, so this package
keeps its own decoding of a message, which does not follow improvements to `mime`."""
