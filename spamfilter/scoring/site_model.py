"""A model that many users share, and that each refines with their own labels."""

from typing import NamedTuple

from spamfilter.labels import HAM, SPAM
from spamfilter.scoring.scorer import Scorer
from spamfilter.senders.history import SenderHistory


class SiteModel(NamedTuple):
    scorer: Scorer
    checksum: str  # of its last full fit

    @classmethod
    def from_scorer(cls, scorer: Scorer | None, checksum: str) -> SiteModel | None:
        """Return None if `scorer` cannot be refined, because it lacks the class ham or spam."""
        if not (scorer and HAM in scorer.classes and SPAM in scorer.classes):
            return None
        # A user's counts become the history's corrections, so the site's join its fitted counts.
        if (history := scorer.sender_history) and history.corrections:
            counts = history.fitted.concatenate(history.corrections)
            scorer = scorer._replace(sender_history=SenderHistory(counts))
        return cls(scorer, checksum)
