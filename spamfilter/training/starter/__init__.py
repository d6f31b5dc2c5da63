"""The starter corpus, ham.mbox and spam.mbox, and the model that is fitted with it.
Its messages are model-written and model-labelled. Brands are real; all people are invented."""
