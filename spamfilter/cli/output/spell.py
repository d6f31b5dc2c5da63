"""Prints spelling findings, corrected texts and patches."""

import sys
from collections.abc import Iterable
from itertools import batched
from typing import Any

import click

from spamfilter.cli.output.records import RecordWriter
from spamfilter.cli.output.terminal import fit_to_width
from spamfilter.spelling.diff import format_hunks
from spamfilter.spelling.files import TextFile
from spamfilter.spelling.findings import Finding, apply_corrections
from spamfilter.text import format_count, make_printable, replace_surrogates

_BATCH_SIZE = 2000
_MAX_DISPLAYED_LENGTH = 60
_MIN_LISTED_PROBABILITY = 0.0005  # a lower one is displayed as 0.0%


def print_notice(message: str) -> None:
    click.echo(make_printable(message), err=True)


def write_text(text: str, file: TextFile | None = None) -> None:
    """Write `text` to standard output in the encoding of `file` (default: UTF-8), or without
    control characters to a terminal."""
    if sys.stdout.isatty():
        lines = text.replace("\r\n", "\n").split("\n")
        text, file = (
            "\n".join("\t".join(map(make_printable, line.split("\t"))) for line in lines),
            None,
        )
    click.echo(file.encode(text) if file else text.encode(), nl=False)


def write_diff(file: TextFile, new_text: str) -> None:
    """Write a patch that changes the content of `file` to `new_text`."""
    if new_text != file.text:
        name = f"{make_printable(file.path)}\t"  # the tab terminates a name that contains spaces
        write_text(f"--- {name}\n+++ {name}\n")
        # A patch cannot be in UTF-16, so that of such a file is only for reading.
        write_text(format_hunks(file.text, new_text), file if file.encode("\n") == b"\n" else None)


def write_corrections(file: TextFile, findings: list[Finding], diff: bool, in_place: bool) -> None:
    """Print the corrected text of `file`, or print a `diff` and replace it `in_place`."""
    fixed_text = apply_corrections(file.text, findings)
    if diff:
        write_diff(file, fixed_text)
    if in_place:
        file.rewrite(fixed_text)
    elif not diff:
        write_text(fixed_text, file)
    if findings:
        fixed_count = sum(finding.correction is not None for finding in findings)
        corrections = format_count(fixed_count, "correction")
        print_notice(f"{file.path}: {corrections}, {len(findings) - fixed_count:,} left unchanged.")


class FindingWriter:
    """Prints findings in `output_format`, with P(h) and P(D|h) if `explain`."""

    def __init__(self, output_format: str, explain: bool) -> None:
        self.finding_count = 0
        self._records = None if output_format == "table" else RecordWriter(output_format)
        self._explain = explain

    def write_findings(self, findings: Iterable[Finding], path: str | None = None) -> None:
        """Print `findings`, with their locations if they are from the file `path`."""
        source = path and replace_surrogates(path)
        min_probability = _MIN_LISTED_PROBABILITY if path and not self._explain else 0
        for batch in batched(findings, _BATCH_SIZE, strict=False):
            self.finding_count += len(batch)
            if self._records:
                self._records.write([self._build_record(finding, source) for finding in batch])
                continue
            lines = []
            for finding in batch:
                location = f"{source}:{finding.line}:{finding.column}: " if source else ""
                lines.append(location + _format_finding(finding, min_probability))
                if self._explain and finding.suggestions:
                    lines += _format_explanation(finding)
            click.echo("\n".join(map(make_printable, lines)))

    def _build_record(self, finding: Finding, source: str | None) -> dict[str, Any]:
        if self._explain:
            ranks = zip(finding.suggestions, _rank_by_likelihood(finding), strict=True)
            suggestions = [item._asdict() | {"likelihood_rank": rank} for item, rank in ranks]
        else:
            suggestions = [{"word": word, "probability": p} for word, p, *_ in finding.suggestions]
        return {
            "source": source,
            "line": finding.line,
            "column": finding.column,
            "word": replace_surrogates(finding.word),  # an argument may contain undecodable bytes
            "correct": finding.correct,
            "correction": finding.correction,
            "suggestions": suggestions,
            "kind": finding.kind,
        }


def _format_finding(finding: Finding, min_probability: float) -> str:
    """List the first suggestion of `finding`, and the others that reach `min_probability`."""
    word = replace_surrogates(finding.word)
    if len(word) > _MAX_DISPLAYED_LENGTH:
        word = f"{word[:20]}… ({len(word):,} characters)"
    if finding.correct:
        return f"{word}: {'correct' if finding.suggestions else 'not checked'}"
    listed = [item for item in finding.suggestions if item.probability >= min_probability]
    suggestions = ", ".join(
        [f"{item.word} {item.probability:.1%}" for item in listed or finding.suggestions[:1]]
    )
    return f"{word}: {suggestions or 'unknown, and like no known word'}"


def _format_explanation(finding: Finding) -> list[str]:
    width = 2 + max(len(suggestion.word) for suggestion in finding.suggestions)
    lines = [f"  {'h':{width}}{'P(h|D)':>8}{'P(h)':>10}{'P(D|h)':>10}  rank by P(D|h) alone"]
    for suggestion, rank in zip(finding.suggestions, _rank_by_likelihood(finding), strict=True):
        word, probability, prior, likelihood = suggestion
        values = f"{probability:8.1%}{prior:10.1e}{likelihood:10.1e}"
        lines.append(f"  {fit_to_width(word, width)}{values}  {rank}")
    return lines


def _rank_by_likelihood(finding: Finding) -> list[int]:
    """Return the one-based rank of each suggestion of `finding` by P(D|h) alone."""
    likelihoods = [suggestion.likelihood for suggestion in finding.suggestions]
    return [1 + sum(other > likelihood for other in likelihoods) for likelihood in likelihoods]
