"""Renders an evaluation as one self-contained HTML page, without scripts."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from spamfilter.evaluation import formatting
from spamfilter.evaluation.report.plots import build_charts
from spamfilter.evaluation.results import Evaluation
from spamfilter.text import make_printable


def render_report(evaluation: Evaluation) -> str:
    """Return the HTML report of `evaluation`."""
    environment = Environment(
        loader=PackageLoader("spamfilter.evaluation", "report"),
        autoescape=True,
        # Escaping leaves control and direction characters in mail text. Markup is a str subclass.
        finalize=lambda value: make_printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    template = environment.get_template("page.html.jinja")
    return template.render(evaluation=evaluation, charts=build_charts(evaluation), text=formatting)
