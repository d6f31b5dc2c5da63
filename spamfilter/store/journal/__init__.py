"""The state and moves of `sort`, in `DATABASE.journal`, so that a move never waits for training.
It holds digests, folder names, keys and times, but no message text."""
