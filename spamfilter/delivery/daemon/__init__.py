"""The protocol-independent daemon. One event loop reads requests and scores them; slow
operations, such as training and loading a model, run in other processes and threads."""
