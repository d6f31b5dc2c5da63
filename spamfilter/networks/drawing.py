"""Renders a directed graph as DOT text, or as an image through Graphviz."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from subprocess import TimeoutExpired

import graphviz

from spamfilter.errors import SpamfilterError

_FORMAT_BY_SUFFIX = {".dot": "dot", ".gv": "dot", ".svg": "svg", ".png": "png"}
_TIMEOUT_SECONDS = 60


def format_dot(nodes: Sequence[str], edges: Iterable[tuple[str, str]]) -> bytes:
    """Return UTF-8 DOT for `nodes` and `edges`, in which no name is interpreted as markup."""
    graph = graphviz.Digraph(node_attr={"shape": "box", "style": "rounded"})
    for name in nodes:
        label = "".join(c if c.isprintable() else " " for c in name)
        # Graphviz expands HTML entities even in a quoted label.
        graph.node(_make_node_id(name), graphviz.escape(label.replace("&", "&amp;")))
    graph.edges(map(_make_node_id, edge) for edge in edges)
    return str(graph.source).encode()


def write_graph(nodes: Sequence[str], edges: Iterable[tuple[str, str]], path: str) -> None:
    """Write the graph of `nodes` and `edges` as DOT, SVG or PNG, by the suffix of `path`."""
    if not (output_format := _FORMAT_BY_SUFFIX.get(Path(path).suffix.lower())):
        raise SpamfilterError(f"{path} must end in .dot, .svg or .png, to select the format.")
    content = format_dot(nodes, edges)
    try:
        if output_format != "dot":  # `Digraph.pipe` wraps this call, but accepts no timeout
            command = ["dot", f"-T{output_format}"]
            content = graphviz.backend.execute.run_check(
                command, input=content, capture_output=True, quiet=True, timeout=_TIMEOUT_SECONDS
            ).stdout
    except graphviz.ExecutableNotFound:
        cause = "Graphviz's `dot` is not installed"
    except TimeoutExpired:
        cause = f"Graphviz timed out after {_TIMEOUT_SECONDS} s"
    except graphviz.CalledProcessError as error:
        first_line = error.stderr.decode(errors="replace").strip().partition("\n")[0]
        cause = f"Graphviz failed ({first_line[:200]})"
    else:
        Path(path).write_bytes(content)
        return
    raise SpamfilterError(f"{path} cannot be rendered: {cause}. A .dot file needs no Graphviz.")


def _make_node_id(name: str) -> str:
    """Escape unprintable characters, `:` (a port) and `<` (HTML). Distinct names stay distinct."""
    escaped = graphviz.escape(name).replace(":", r"\x3a").replace("<", r"\x3c")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped)
