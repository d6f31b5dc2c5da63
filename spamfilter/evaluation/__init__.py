"""Evaluates classifiers: data splits, metrics and the report."""
