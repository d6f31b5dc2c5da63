"""Reads labeled documents into the database and keeps the model up to date with them."""
