"""Infers from IMAP UIDs which mail the user took out of Junk between two scans."""

from spamfilter.delivery.sorting.account import JunkActivity, parse_uid, parse_uid_validity

# More unseen UIDs than this indicate an emptied folder, or a server whose UIDs have gaps.
_MAX_UNSEEN_RESCUES = 10
# Concurrent deliveries may get their UIDs out of order.
_DELIVERY_JITTER_SECONDS = 5


def infer_rescues(activity: JunkActivity) -> set[str]:
    """Each message that passed through Junk unseen has consumed one of its UIDs."""
    checkpoints = activity.old_checkpoint, activity.new_checkpoint
    if len(set(map(parse_uid_validity, checkpoints))) > 1:
        return set()
    uids = range(*map(parse_uid, checkpoints))
    unseen_count = len(uids) - sum(parse_uid(key) in uids for key in activity.junk_keys)
    if unseen_count <= 0:
        return set()
    # A move preserves the arrival time but assigns the next UID, which can reverse the order.
    moved_keys, latest_time = set(), 0
    for key in sorted(activity.arrival_times, key=parse_uid):
        latest_time = max(latest_time, activity.arrival_times[key])
        if activity.arrival_times[key] < latest_time - _DELIVERY_JITTER_SECONDS:
            moved_keys.add(key)
    moved_keys &= activity.new_keys
    is_ambiguous = len(moved_keys) < unseen_count <= _MAX_UNSEEN_RESCUES
    return activity.new_keys if is_ambiguous else moved_keys
