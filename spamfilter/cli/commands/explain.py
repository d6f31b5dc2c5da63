"""`spamfilter explain`"""

import re
from typing import TYPE_CHECKING

import click

from spamfilter.cli.options import PATH_TYPE, columns_options, format_option, open_filter
from spamfilter.cli.output.records import RecordWriter
from spamfilter.cli.output.terminal import fit_to_width, is_color_enabled
from spamfilter.text import format_count, make_printable

if TYPE_CHECKING:
    from spamfilter.scoring.explanation import Explanation, Passage

_HIGHLIGHTED_WORDS = 30


@click.command("explain")
@click.argument("path", type=PATH_TYPE)
@click.option(
    "--position", "-n", type=click.IntRange(1), metavar="N", help="Only the Nth message, from 1."
)
@click.option(
    "--top",
    type=click.IntRange(0),
    default=15,
    show_default=True,
    metavar="N",
    help="Terms to list.",
)
@columns_options
@format_option
def command(path: str, position: int | None, top: int, output_format: str) -> None:
    """Show the words and headers that decided a verdict.

    Words that raise the spam score are red, and those that lower it are green. Without color they
    are marked [+word+] and [-word-].

    \b
    Example:
      spamfilter explain message.eml
      spamfilter explain New.mbox --position 2
    """
    records = RecordWriter(output_format)
    with open_filter() as spamfilter:
        for index, explanation in enumerate(spamfilter.explain(path, position)):
            result, toward, against, baseline, contributions, _ = explanation
            rows = [contribution._asdict() for contribution in contributions]
            if output_format == "table":
                click.echo("\n" * bool(index) + "\n".join(_format_explanation(explanation, top)))
            elif output_format == "jsonl":
                summary = {"toward": toward, "against": against, "baseline": baseline}
                records.write([result.to_record() | summary | {"contributions": rows}])
            else:
                location = {"source": result.source, "position": result.position}
                baseline_row = {"where": "baseline", "text": "", "weight": baseline}
                records.write(location | row for row in [baseline_row, *rows])


def _format_explanation(explanation: Explanation, top: int) -> list[str]:
    result, toward, against, baseline, contributions, passages = explanation
    rows: list[tuple[str, str, float]] = [*contributions[:top]]
    if omitted := [contribution.weight for contribution in contributions[top:]]:
        rows.append(("", format_count(len(omitted), "weaker clue"), sum(omitted)))
    rows.append(("", "baseline", baseline))
    width = max(1, *(len(where) for where, _, _ in rows))
    # Red indicates spam. Between other classes, green indicates the predicted one.
    colors = ("red", "green") if toward == "spam" else ("green", "red")
    reason = f", since {result.reason}" if result.reason else ""
    title = f"{result.source}:{result.position}  {result.verdict}{reason}"
    legend = f"p({toward}) = {result.probabilities[toward]:.3f}; + is for {toward}, - for {against}"
    lines = [make_printable(title), make_printable(legend), ""]
    for where, text, weight in rows:
        number = f"{weight:+8.2f}"
        number = click.style(number, fg=colors[weight < 0]) if is_color_enabled() else number
        lines.append(f"{number}  {fit_to_width(where, width)}  {make_printable(text)}")
    lines.append(f"{result.score:+8.2f}  {'':{width}}  score (log-odds)")
    weights = sorted(abs(span[2]) for passage in passages for span in passage.weighted_spans)
    min_weight = max(weights[-_HIGHLIGHTED_WORDS:][0], weights[-1] / 10, 1e-9) if weights else 0
    for passage in passages:
        lines += ["", f"{passage.field}:", *_highlight_passage(passage, min_weight, colors)]
    return lines


def _highlight_passage(passage: Passage, min_weight: float, colors: tuple[str, str]) -> list[str]:
    def sanitize_lines(text: str) -> str:
        return "\n".join(map(make_printable, text.split("\n")))

    output, offset = "", 0
    for start, end, weight in passage.weighted_spans:
        if abs(weight) >= min_weight and start >= offset:
            word, sign = make_printable(passage.text[start:end]), "+-"[weight < 0]
            styled = click.style(word, fg=colors[weight < 0], bold=True, underline=weight > 0)
            output += sanitize_lines(passage.text[offset:start])
            output += styled if is_color_enabled() else f"[{sign}{word}{sign}]"
            offset = end
    output = re.sub(r"\n\s*\n", "\n\n", output + sanitize_lines(passage.text[offset:])).strip()
    return [f"  {line}".rstrip() for line in output.split("\n")]
