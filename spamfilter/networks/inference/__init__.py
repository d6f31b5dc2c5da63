"""Exact and approximate inference in a Bayesian network."""
