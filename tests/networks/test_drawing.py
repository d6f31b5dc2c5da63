from itertools import pairwise
from xml.etree import ElementTree

import pytest

from spamfilter import SpamfilterError
from spamfilter.networks import drawing
from spamfilter.networks.drawing import format_dot, write_graph

SPECIAL_NAMES = [
    "<b>bold</b>",
    'a" -> "b',
    "back\\",
    "\\N",
    "R&amp;D",
    "node",
    "a:b",
    "a:c",
    "a\\x3ab",
    '\\"',
    "-1",
    "%3",
    "天气",
]


def test_names_are_not_interpreted_as_markup_or_ports(tmp_path):
    write_graph(SPECIAL_NAMES, pairwise(SPECIAL_NAMES), str(tmp_path / "graph.svg"))
    image = ElementTree.parse(tmp_path / "graph.svg")
    assert sorted(text.text for text in image.iterfind(".//{*}text")) == sorted(SPECIAL_NAMES)
    assert len(image.findall(".//{*}g[@class='node']")) == len(SPECIAL_NAMES)
    assert len(image.findall(".//{*}g[@class='edge']")) == len(SPECIAL_NAMES) - 1


def test_control_characters_are_escaped():
    assert b'"a\\x1b[2J" -> b' in format_dot(["a\x1b[2J", "b"], [("a\x1b[2J", "b")])
    assert b"\x1b" not in format_dot(["a\x1b[2J"], [])


def test_the_suffix_chooses_the_format(tmp_path):
    write_graph(["a"], [], str(tmp_path / "graph.PNG"))
    assert (tmp_path / "graph.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SpamfilterError, match="must end in"):
        write_graph(["a"], [], str(tmp_path / "graph.jpg"))


def test_only_images_need_graphviz(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    write_graph(["a"], [], str(tmp_path / "graph.dot"))
    with pytest.raises(SpamfilterError, match="not installed"):
        write_graph(["a"], [], str(tmp_path / "graph.svg"))
    assert [path.name for path in tmp_path.iterdir()] == ["graph.dot"]


@pytest.mark.parametrize(
    ("script", "message"),
    [("exec sleep 30", "timed out"), ("echo out of memory >&2; exit 1", "failed .out of memory")],
)
def test_a_graphviz_failure_is_reported(tmp_path, monkeypatch, script, message):
    (tmp_path / "dot").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "dot").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(drawing, "_TIMEOUT_SECONDS", 1)
    with pytest.raises(SpamfilterError, match=message):
        write_graph(["a"], [], str(tmp_path / "graph.svg"))
    assert not (tmp_path / "graph.svg").exists()
