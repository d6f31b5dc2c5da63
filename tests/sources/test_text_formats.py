"""Workbooks, JSON arrays, fastText's format and plain lines."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from spamfilter.errors import SourceError

TABLES = Path(__file__).parent.parent / "data" / "tables"


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(**sheets):
        workbook = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write_workbook


@pytest.mark.parametrize("name", ["tickets.xlsx", "arr.json", "ft.txt"])
def test_every_format_reads_as_the_csv_file_does(cli, read, name):
    assert read.list_labeled(TABLES / name) == read.list_labeled(TABLES / "tickets.csv")
    assert cli.read_records("train", TABLES / name)[0]["new"] == 120
    piped = cli.read_records("train", "-", input=(TABLES / name).read_bytes())
    assert piped[0]["known"] == 120


def test_workbook_cells_are_read_as_a_spreadsheet_shows_them(read, write_workbook):
    rows = [["Export"], [], ["text", "label"], ['a, "b"\nc', 1.0], [], [42, True], ["d", "#N/A"]]
    documents = read(write_workbook(data=rows), requires_labels=True)
    assert [(d.position, d.content, d.label) for d in documents[:2]] == [
        (1, 'a, "b"\nc', "1"),
        (3, "42", "TRUE"),
    ]
    assert "row 7 has no label" in documents[2].problem


def test_other_sheets_are_reported_and_can_be_selected(read, write_workbook):
    path = write_workbook(May=[["text"], ["a"]], June=[["text"], ["b, c"]])
    assert read(path)[0].content == "a"
    assert "read the sheet 'May'; give --sheet to read 'June'" in read.warnings[0]
    assert read(path, sheet="june")[0].content == "b, c"
    with pytest.raises(SourceError, match=r"no sheet 'July'; it has .*'May', 'June'"):
        read(path, sheet="July")


def test_a_workbook_of_features_is_read_without_its_total(cli, write_workbook):
    path = write_workbook(data=[["x"], [2.265], [337]], sums=[["a", "x"], ["b", 4], ["Total", 4]])
    command = "estimate", "gaussian", path, "--column", "x"
    assert cli.read_records(*command)[0]["mean"] == pytest.approx(169.6325)
    assert cli.read_records(*command, "--sheet", "sums")[0]["count"] == 1


def test_an_opendocument_spreadsheet_is_read(read, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (("text", "label"), ("Öl", "art"))
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert read.list_labeled(tmp_path / "a.ods") == [("art", "Öl")]


def test_a_corrupt_or_oversized_workbook_is_rejected(read, write, monkeypatch):
    content = (TABLES / "tickets.xlsx").read_bytes()
    with pytest.raises(SourceError, match=r"a\.xlsx cannot be read as a workbook"):
        read(write("a.xlsx", content[:3000]))
    monkeypatch.setattr("spamfilter.fileio.workbook.MAX_WORKBOOK_BYTES", len(content))
    with pytest.raises(SourceError, match="uncompressed"):
        read(TABLES / "tickets.xlsx")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_decoded_across_buffers(read, write, monkeypatch, indent):
    for module in ("fileio.text", "sources.text.json_records"):
        monkeypatch.setattr(f"spamfilter.{module}.MAX_LINE_CHARACTERS", 64)
    texts = [f"text ], {number}" for number in range(300)]
    path = write("a.json", json.dumps([{"text": text} for text in texts], indent=indent))
    assert [document.content for document in read(path)] == texts


@pytest.mark.parametrize(
    ("content", "texts"), [(" [ ] ", []), ('["a", null, "b"]', ["a", "", "b"])]
)
def test_a_json_array_may_hold_strings(read, write, content, texts):
    assert [document.content for document in read(write("a.json", content))] == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[{"text":"a","label":"x"}', "item 2: .* not closed"),
        ("a.json", '[{"text":"a","label":"x"},[1]]', "item 2: this is not"),
        ("a.json", '[{"text":"a","label":"x"}]\n[{"text":"b"}]', "continues after"),
        ("a.txt", "__label__a __label__b text\n", "line 1 has the labels 'a', 'b'"),
    ],
)
def test_invalid_records_are_rejected_with_their_location(read, write, name, content, message):
    with pytest.raises(SourceError, match=message):
        read(write(name, content), requires_labels=True)


def test_each_line_is_a_document(cli):
    cli("train", TABLES / "tickets.csv")
    records = cli.read_records("classify", "--lines", TABLES / "lines.txt")
    assert [record["label"] for record in records] == ["billing", "bug", "shipping"]
    records = cli.read_records("classify", "--lines", "-", input="Subject: a\n\nFrom: b, c\n")
    assert [record["subject"] for record in records] == ["Subject: a", "", "From: b, c"]


def test_lines_take_the_label_of_their_option_or_directory(cli, write, write_tree):
    cli("train", "--lines", "--label", "x", write("a.txt", "a\nb\n"))
    (report,) = cli.read_records("train", "--lines", write_tree({"y/a.txt": "c\n\nd\ne"}))
    assert report["documents"] == {"x": 2, "y": 3}
