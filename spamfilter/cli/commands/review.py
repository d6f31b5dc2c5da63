"""`spamfilter review`"""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.options import (
    PATH_TYPE,
    columns_options,
    format_option,
    jobs_option,
    open_filter,
)
from spamfilter.cli.output.progress import Progress
from spamfilter.cli.output.records import RecordWriter
from spamfilter.cli.output.sort import SortReporter
from spamfilter.cli.output.training import print_training_report
from spamfilter.features.extraction import get_sender
from spamfilter.text import make_printable

if TYPE_CHECKING:
    from spamfilter.training.active_learning import Question, Review

_BODY_LINES = 8
_DEFAULT_LIMIT = 20
_SKIP_KEY, _QUIT_KEY = " ", "q"


@click.command("review")
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=PATH_TYPE)
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="Stop after N messages.")
@columns_options
@format_option
@jobs_option
def command(
    paths: tuple[str, ...], limit: int | None, output_format: str, jobs: int | None
) -> None:
    """Label the messages that are most informative, with one key each.

    Mail that sort left as unsure comes first, and an answer of spam moves it to Junk. With no PATH,
    the learned labels that look wrong come next. The answers are learned as one run when you stop.
    With --format jsonl or csv the messages are listed, and nothing is asked.

    \b
    Example:
      spamfilter review Inbox.mbox
      spamfilter review
    """
    from spamfilter.delivery.sorting.unsure_review import UnsureReview

    progress = Progress()
    with open_filter(jobs, progress) as spamfilter:
        review = spamfilter.review(paths)
        unsure_review = UnsureReview(spamfilter, paths, SortReporter("table", progress, True))
        unsure_questions = unsure_review.list_questions()
        questions = _merge_questions(unsure_questions, review, progress)
        if output_format != "table":
            RecordWriter(output_format).write(
                map(_make_record, islice(questions, limit or (_DEFAULT_LIMIT if paths else None)))
            )
        elif not (paths or unsure_questions or sys.stdin.isatty()):
            texts = [_format_question(question) for question in islice(questions, limit)]
            click.echo("\n".join(texts) or "No label looks wrong.")
        elif labels := _ask_questions(
            review,
            islice(questions, limit),
            "Nothing is left to ask about." if paths else "No label looks wrong.",
        ):
            report = review.save()
            progress.close()
            print_training_report(report, output_format)
            unsure_review.apply_answers(labels)


def _merge_questions(
    first: list[Question], review: Review, progress: Progress
) -> Iterator[Question]:
    """Yield `first`, and then the questions of `review` about other messages."""
    digests = {question.document.digest for question in first}
    for question in chain(first, (q for q in review if q.document.digest not in digests)):
        progress.close()
        yield question
    progress.close()


def _make_record(question: Question) -> dict[str, Any]:
    document, result, label = question
    return {
        "source": document.source,
        "position": document.position,
        "learned_as": label,
        "label": result and result.label,
        "probabilities": result and result.probabilities,
        "sender": get_sender(document.fields),
        "subject": document.fields.subject or document.fields.body[:120],
    }


def _format_question(question: Question) -> str:
    document, result, label = question
    width = min(shutil.get_terminal_size().columns, 100) - 2
    prediction = (
        f"{result.label} ({result.probabilities[result.label]:.0%})" if result else "no guess yet"
    )
    lines = [
        f"{document.source}:{document.position}",
        f"Learned as {label}, but looks like {prediction}" if label else f"Guess:   {prediction}",
        *([f"From:    {sender}"] if (sender := get_sender(document.fields)) else []),
        *([f"Subject: {document.fields.subject}"] if document.fields.subject else []),
    ]
    body = textwrap.wrap(
        make_printable(" ".join(document.fields.body[:3000].split())), width, max_lines=_BODY_LINES
    )
    return "\n".join(["", *map(make_printable, lines), *(f"  {line}" for line in body)])


def _assign_keys(classes: Iterable[str]) -> dict[str, str]:
    """Assign each class the first of its letters that is still available."""
    keys: dict[str, str] = {}
    for name in sorted(classes, key=lambda name: name not in ("spam", "ham")):
        choices = f"{name.lower()}123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
        available = (
            c for c in choices if c.isascii() and c.isalnum() and c not in (*keys, _QUIT_KEY)
        )
        if key := next(available, None):
            keys[key] = name
    return keys


def _ask_questions(
    review: Review, questions: Iterable[Question], empty_message: str
) -> dict[bytes, str]:
    """Return the answers by digest. Ctrl-C ends the review as q does, and loses no answer."""
    keys = _assign_keys(review.classes)
    prompt = "  ".join(f"[{key}] {make_printable(name)}" for key, name in keys.items())
    asked_count, labels = 0, {}
    try:
        for question in questions:
            asked_count += 1
            click.echo(
                f"{_format_question(question)}\n{prompt}  [space] skip  [q] quit: ", nl=False
            )
            while (key := _read_key()) not in (*keys, _SKIP_KEY, _QUIT_KEY):
                pass
            click.echo(make_printable(keys.get(key, "")))
            if key == _QUIT_KEY:
                break
            if key != _SKIP_KEY:
                review.answer(question, keys[key])
                labels[question.document.digest] = keys[key]
    except KeyboardInterrupt, EOFError:
        click.echo()
    if not asked_count:
        click.echo(empty_message)
    return labels


def _read_key() -> str:
    """Read a key from the terminal, or from standard input if the answers are piped in."""
    is_mail_piped = "-" in click.get_current_context().params["paths"]
    return (
        click.getchar() if sys.stdin.isatty() or is_mail_piped else sys.stdin.read(1) or _QUIT_KEY
    )
