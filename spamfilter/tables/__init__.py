"""Bayesian classifiers for tables of categorical and numeric columns.
A `Table` of text is encoded as a `Dataset`, whose single array every classifier works on."""
