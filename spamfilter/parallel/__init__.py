"""Runs a function over batches of documents, on local cores or a Dask cluster."""
