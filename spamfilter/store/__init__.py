"""The SQLite databases: training documents with their labels and model, and the sort journal.
Loading a model imports neither sqlite-utils nor scipy, so one message is classified quickly."""
