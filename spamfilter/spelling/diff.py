"""Formats the corrections of a text as the hunks of a unified diff, in linear time."""

from io import StringIO
from itertools import groupby

_CONTEXT_LINES = 3
_NO_NEWLINE = "\n\\ No newline at end of file\n"


def format_hunks(old_text: str, new_text: str) -> str:
    """Return the hunks from `old_text` to `new_text`. Corrections never add or remove a line, so
    the lines need no alignment."""
    pairs = list(zip(StringIO(old_text), StringIO(new_text), strict=True))
    hunks: list[range] = []
    for index, (old_line, new_line) in enumerate(pairs):
        if old_line != new_line:
            start = max(0, index - _CONTEXT_LINES)
            if hunks and start <= hunks[-1].stop:
                start = hunks.pop().start
            hunks.append(range(start, min(len(pairs), index + 1 + _CONTEXT_LINES)))
    lines = []
    for hunk in hunks:
        extent = f"{hunk.start + 1},{len(hunk)}" if len(hunk) > 1 else hunk.start + 1
        lines.append(f"@@ -{extent} +{extent} @@\n")
        hunk_pairs = pairs[hunk.start : hunk.stop]
        for is_changed, group in groupby(hunk_pairs, lambda pair: pair[0] != pair[1]):
            for prefix, side in zip(
                "-+" if is_changed else " ", zip(*group, strict=True), strict=False
            ):
                lines += [prefix + line for line in side]
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)
