"""Scores and searches for learning a network's graph."""
