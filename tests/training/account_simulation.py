"""Simulates a Maildir account week by week, with or without training on it again each week.

The user's habits are drawn once for each message, so both variants face the same user.
"""

import random
import re
from pathlib import Path
from typing import NamedTuple

from spamfilter import Settings, SpamFilter
from spamfilter.delivery.sorting.sorter import Sorter
from spamfilter.delivery.spam_headers import add_spam_headers, compute_spam_status
from spamfilter.store.verdict_log import log_spam_verdict

HELD_OUT_FRACTION, INITIAL_FRACTION = 0.2, 0.2
WEEKS_BETWEEN_PURGES = 4
INBOX, JUNK = "", ".Junk"
# The weights of what the user does with a message, by its true label and its folder.
HABITS = {
    ("ham", INBOX): {"read": 70, "ignore": 20, "delete": 10},
    ("ham", JUNK): {"move": 60, "ignore": 40},
    ("spam", INBOX): {"move": 40, "ignore": 35, "delete": 20, "read": 5},
    ("spam", JUNK): {"ignore": 95, "read": 5},
}


class WeeklyScore(NamedTuple):
    """The verdicts on the held-out mail, which never enters the account."""

    catch_rate: float
    junked_ham_count: int
    ham_count: int


class SilentListener:
    def report_actions(self, actions):
        pass

    def report_status(self, message):
        pass


class SimulatedAccount:
    """`delivery` is "sort", which also learns the user's moves, or "filter", which does not."""

    def __init__(self, directory, messages, delivery, seed):
        self.root, self.messages, self.seed = Path(directory, "Maildir"), messages, seed
        for folder in (INBOX, JUNK):
            for name in ("cur", "new", "tmp"):
                (self.root / folder / name).mkdir(parents=True)
        self.spamfilter = SpamFilter(Path(directory, "year.db"), Settings())
        self.sorter = delivery == "sort" and Sorter(
            self.spamfilter, str(self.root), SilentListener()
        )
        self.handled_indices = set()

    def fill_history(self, indices):
        """Deliver mail from before this filter. The provider junked 85% of the spam."""
        for index in indices:
            is_caught = random.Random(f"{self.seed} provider {index}").random() < 0.85
            label, message = self.messages[index]
            self._write_message(JUNK if label == "spam" and is_caught else INBOX, index, message)

    def deliver_messages(self, indices):
        for index in indices:
            folder, message = INBOX, self.messages[index][1]
            if not self.sorter:
                status = compute_spam_status(self.spamfilter.classify_one(message))
                if status.is_spam:
                    log_spam_verdict(self.spamfilter.database, message)
                folder, message = (
                    JUNK if status.is_spam else INBOX,
                    add_spam_headers(message, status),
                )
            self._write_message(folder, index, message)
        self.run_sort()

    def run_sort(self):
        if self.sorter:
            self.sorter.sort_inbox()

    def apply_user_habits(self):
        """Handle each message that has arrived since the last call."""
        for folder, other_folder in ((INBOX, JUNK), (JUNK, INBOX)):
            for path in list((self.root / folder / "new").iterdir()):
                index = int(re.match(rb"X-Index: (\d+)", path.read_bytes())[1])
                if index in self.handled_indices:
                    continue
                self.handled_indices.add(index)
                habits = HABITS[self.messages[index][0], folder]
                generator = random.Random(f"{self.seed} user {index}")
                (action,) = generator.choices(list(habits), list(habits.values()))
                if action == "delete":
                    path.unlink()
                elif action != "ignore":
                    target = other_folder if action == "move" else folder
                    path.rename(self.root / target / "cur" / f"{path.name}:2,S")

    def purge_junk(self):
        for path in (self.root / JUNK).glob("*/*"):
            path.unlink()

    def _write_message(self, folder, index, message):
        """`sort` renames the files that it moves, so a header carries the index."""
        path = self.root / folder / "new" / f"1700000000.{index}.host"
        path.write_bytes(b"X-Index: %d\n" % index + message)


def simulate_weeks(corpus, directory, *, delivery, is_retrained, week_count=52, seed=0):
    """Yield a WeeklyScore after each week. `corpus` has (label, message) in order of arrival."""
    generator, held_out, messages = random.Random(seed), [], []
    for entry in corpus:
        (held_out if generator.random() < HELD_OUT_FRACTION else messages).append(entry)
    account = SimulatedAccount(directory, messages, delivery, seed)
    initial_count = int(INITIAL_FRACTION * len(messages))
    account.fill_history(range(initial_count))
    account.apply_user_habits()
    account.spamfilter.train(account.root)
    account.run_sort()
    bounds = [
        initial_count + (len(messages) - initial_count) * week // week_count
        for week in range(week_count + 1)
    ]
    for week in range(week_count):
        if week % WEEKS_BETWEEN_PURGES == WEEKS_BETWEEN_PURGES - 1:
            account.purge_junk()
        account.deliver_messages(range(bounds[week], bounds[week + 1]))
        account.apply_user_habits()
        account.run_sort()
        if is_retrained:
            account.spamfilter.train(account.root)
        yield score_held_out(account.spamfilter, held_out)


def score_held_out(spamfilter, held_out):
    labels = [label for label, _ in held_out]
    results = spamfilter.classify_many(message for _, message in held_out)
    junked = [label for label, r in zip(labels, results, strict=True) if r.verdict == "spam"]
    catch_rate = junked.count("spam") / labels.count("spam")
    return WeeklyScore(catch_rate, junked.count("ham"), labels.count("ham"))
