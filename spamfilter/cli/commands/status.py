"""`spamfilter status`"""

from dataclasses import asdict

import click

from spamfilter.cli.options import format_option, open_filter
from spamfilter.cli.output.grids import print_result
from spamfilter.cli.output.terminal import format_counts
from spamfilter.cli.output.training import describe_weight
from spamfilter.text import format_count, make_printable


@click.command("status")
@format_option
def command(output_format: str) -> None:
    """Show what has been learned.

    \b
    Example:
      spamfilter status --format jsonl
    """
    with open_filter() as spamfilter:
        status = spamfilter.status()
    note = ", model only" if status.model_only else ""
    rows = [
        ("database", f"{status.database} ({status.size / 1e6:,.1f} MB{note})"),
        ("learned", format_counts(status.documents) or "nothing yet; see `spamfilter train -h`"),
    ]
    if status.unlabeled:
        rows.append(("unlabeled", f"{status.unlabeled:,}{describe_weight(status.em)}"))
    if status.terms:
        rows.append(("model", f"{status.model}, {format_count(status.terms, 'term')}"))
    if status.embeddings:
        rows.append(("embeddings", status.embeddings["name"] + describe_weight(status.embeddings)))
    if status.pending:
        rows.append(("pending", f"{format_count(status.pending, 'label')} since the last full fit"))
    for index, (name, words) in enumerate(status.telling.items()):
        rows.append(("" if index else "top words", f"{name}: {', '.join(words)}"))
    if status.junk_folders:
        rows.append(("junk", f"folders named {', '.join(status.junk_folders)}"))
    if status.hint:
        rows.append(("hint", status.hint))
    if names := ", ".join(status.changed_settings):
        rows.append(("settings", f"{names} changed; `spamfilter train --refit` applies that"))
    print_result(output_format, [asdict(status)], [make_printable(f"{k:10} {v}") for k, v in rows])
