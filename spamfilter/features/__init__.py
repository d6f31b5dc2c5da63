"""Document -> fields -> tokens -> terms -> vocabulary -> sparse document-term matrix.
From the tokens on, a batch of documents is processed at once, as numpy arrays."""
