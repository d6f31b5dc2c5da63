"""Discrete Bayesian networks: the model (`network.py`), BIF files, inference and learning."""
