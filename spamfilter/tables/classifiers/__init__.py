"""The classifiers for tables."""
