"""Estimates what the verdicts will be on new mail, from those on held-out mail."""

import numpy as np
from numpy.typing import NDArray

type RateEstimate = dict[str, float | None]

ESTIMATE_KEYS = ("caught", "junked", "first_time_junked")
_MIN_SPAM_COUNT, _MIN_FIRST_TIME_COUNT = 10, 300


def estimate_from_verdicts(
    is_junked: NDArray[np.bool_],
    is_spam: NDArray[np.bool_],
    is_first_time: NDArray[np.bool_],
    first_time_prior: float,
) -> RateEstimate:
    """Return the fractions of spam, of ham and of first-time senders' ham that are junked.

    An account may hold few first-time senders. The rate `first_time_prior` then fills in for them.
    """
    first_time = is_junked[is_first_time & ~is_spam]
    missing_count = max(_MIN_FIRST_TIME_COUNT - len(first_time), 0)
    first_time_count = len(first_time) + missing_count
    # Half a message is added, as by the Jeffreys prior: no error in a sample is no rate of 0.
    junked = float((is_junked[~is_spam].sum() + 0.5) / ((~is_spam).sum() + 1))
    first_time_junked = first_time.sum() + missing_count * first_time_prior + 0.5
    return {
        "caught": float(is_junked[is_spam].mean()) if is_spam.sum() >= _MIN_SPAM_COUNT else None,
        "junked": junked,
        # A stranger is never safer than the average sender.
        "first_time_junked": max(float(first_time_junked) / (first_time_count + 1), junked),
    }


def describe_estimate(estimate: RateEstimate) -> str:
    caught = estimate["caught"]
    junked, first_time = (
        f"{rate:.0f}" if (rate := 1000 * (estimate[key] or 0)) >= 1 else f"{rate:.1g}"
        for key in ("junked", "first_time_junked")
    )
    errors = f"about {junked} in 1,000 good messages ({first_time} in 1,000 from new senders)."
    if caught is None:
        return f"Junks {errors} With {_MIN_SPAM_COUNT} spams learned, the catch can be estimated."
    return f"Catches about {min(caught, 0.99):.0%} of spam; junks {errors}"
