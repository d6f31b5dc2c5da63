"""Noisy-channel spelling correction: the word h that maximizes P(h)·P(D|h) for a typed word D.
`speller` is the API, `posterior` holds the formula, and `lexicon` holds the model's data."""
