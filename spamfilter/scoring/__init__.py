"""Applies a fitted model to documents: scores, verdicts and explanations."""
