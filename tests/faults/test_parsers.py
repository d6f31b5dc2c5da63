"""Regression tests for inputs that the fuzzer found, and for similar inputs."""

import io
import tarfile
import zipfile

import pytest
from faults.hostile import ORDINARY

from spamfilter.errors import SourceError
from spamfilter.features.extraction import extract_fields
from spamfilter.features.mail import html
from spamfilter.sources.dispatch import read_path


def write_and_read_documents(path, content):
    path.write_bytes(content)
    return [document for chunk in read_path(str(path), print) for document in chunk.read()]


def make_tar(**pax_headers):
    member = tarfile.TarInfo("1.eml")
    member.size, member.pax_headers = len(ORDINARY), pax_headers
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(ORDINARY))
    return buffer.getvalue()


@pytest.mark.parametrize("offset", [6, 46], ids=["version", "name"])
def test_a_zip_with_a_corrupt_directory_is_reported(tmp_path, offset):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("é.eml", ORDINARY)
    content = bytearray(buffer.getvalue())
    content[content.index(b"PK\x01\x02") + offset] = 0xFF
    with pytest.raises(SourceError, match=r"in\.zip cannot be read"):
        write_and_read_documents(tmp_path / "in.zip", content)


def test_a_tar_with_a_corrupt_number_is_reported(tmp_path):
    with pytest.raises(SourceError, match=r"in\.tar cannot be read"):
        write_and_read_documents(tmp_path / "in.tar", make_tar(**{"GNU.sparse.map": "a"}))


def test_a_sparse_tar_member_is_reported(tmp_path):
    sparse = {"GNU.sparse.map": f"0,{len(ORDINARY)}", "GNU.sparse.name": "1.eml"}
    with pytest.raises(SourceError, match=r"1\.eml is a sparse file"):
        write_and_read_documents(tmp_path / "in.tar", make_tar(**sparse))


def test_an_index_with_a_null_in_a_path_names_the_line(tmp_path):
    with pytest.raises(SourceError, match="line 2"):
        write_and_read_documents(tmp_path / "index", b"ham a.eml\nham a\0b.eml\n")


@pytest.mark.parametrize("boundary", [b"boundary*=a; boundary*0=b", b"boundary*=idna''a"])
def test_a_boundary_that_python_cannot_decode_leaves_the_text_readable(boundary):
    (fields,) = extract_fields([b"Content-Type: multipart/mixed; " + boundary + b"\n\ncheap pills"])
    assert fields.body == "cheap pills"


@pytest.mark.parametrize("tag", ["<template>", "<template shadowrootmode=open>"])
def test_a_template_is_not_displayed(tag):
    page = html.split_html([f'<div>a {tag}<a href="http://a.example">b</a></template> c'])
    assert (page.text.split(), page.links) == (["a", "c"], [])


def test_a_page_that_cannot_be_rendered_is_read_without_its_styles(monkeypatch):
    monkeypatch.setattr(html, "remove_hidden_text", lambda *_: {}["a bug"])
    (fields,) = extract_fields([b"Content-Type: text/html\n\n<p>cheap pills</p>"])
    assert fields.body == "cheap pills"
    assert html.HTML_LIMIT in fields.structure
