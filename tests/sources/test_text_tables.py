import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.errors import SourceError
from spamfilter.fileio.delimited import detect_layout, read_rows

ROWS = [("ham", "Café at noon, déjà vu"), ("spam", "Win “free” crème brûlée")]
TABLE = 'label,text\nham,"Café at noon, déjà vu"\nspam,Win “free” crème brûlée\n'
TSV_ROWS = "".join(f"{label}\t{text}\n" for label, text in ROWS)
FILE_VARIANTS = {
    "bom.csv": TABLE.encode("utf-8-sig"),
    "windows.csv": TABLE.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": TABLE.replace("\n", "\r"),
    "packed.csv.gz": gzip.compress(TABLE.encode()),
    "unicode.txt": f"Label\tText\n{TSV_ROWS}".encode("utf-16"),
    "semicolons.csv": f"label\ttext\n{TSV_ROWS}".replace("\t", ";"),
    "declared.csv": f"sep=^\nlabel\ttext\n{TSV_ROWS}".replace("\t", "^"),
    "titled.csv": f"Messages,\n,\n\n{TABLE}",
    "blanks.csv": f" , \n\n{TABLE} , \n\n",
    "double_spaced.csv": TABLE.replace("\n", "\r\r\n"),
    "column_names.csv": TABLE.replace("label,text", " CATEGORY , Message Body "),
    "trailing.csv": TABLE.replace("\n", ",,\n"),
    "joined.csv": TABLE.replace("\nspam", "\nlabel,text\nspam"),
    "headerless.tsv": TSV_ROWS,
    "headerless.txt": TSV_ROWS,
    "headerless.csv": TABLE.partition("\n")[2],
    "headerless": TSV_ROWS,
    "lines.jsonl": "".join(f'{{"Label": "{a}", "text": "{b}"}}\r\n\r\n' for a, b in ROWS),
}


@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_a_table_reads_the_same_however_it_was_saved(read, write, name):
    path = write(name, FILE_VARIANTS[name])
    assert read.list_labeled(path) == ROWS
    assert [(d.position, d.content) for d in read(path)] == [(1, ROWS[0][1]), (2, ROWS[1][1])]
    assert not read.warnings


@given(
    st.lists(st.text('ab ,;"\n|', max_size=8).map(str.lstrip), max_size=8), st.sampled_from(",;\t|")
)
def test_rows_are_those_that_a_csv_writer_wrote(texts, delimiter):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    csv.writer(file := io.StringIO(newline=""), delimiter=delimiter).writerows([["n", "t"], *rows])
    lines = file.getvalue().splitlines(keepends=True)
    layout = detect_layout(lines, lambda rows: [row.cells == ["n", "t"] for row in rows])
    assert [row.cells for row in read_rows(lines, layout, "table")] == rows


def test_quotes_in_a_bare_tsv_never_join_rows(read, write):
    rows = [("ham", '"Open'), ("spam", "Win"), ("ham", 'a 5"'), ("ham", '"Hi" you'), ("ham", '"x')]
    assert read.list_labeled(write("a.tsv", "".join(f"{a}\t{b}\n" for a, b in rows))) == rows


def test_a_class_named_like_a_column_is_still_a_class(read, write):
    rows = [("question", "Why"), ("answer", "So"), ("question", "How")]
    assert read.list_labeled(write("a.tsv", "".join(f"{a}\t{b}\n" for a, b in rows))) == rows


def test_a_very_long_cell_is_not_truncated(read, write):
    text = "word\n" * 100_000
    assert read.list_labeled(write("a.csv", f'label,text\nham,"{text}"\n')) == [("ham", text)]


def test_positions_continue_across_chunks(read, write):
    texts = [f"text number {number}" for number in range(1, 20_001)]
    documents = read(write("a.csv", "\n".join(["text", *texts])))
    assert [(d.position, d.content) for d in documents] == list(enumerate(texts, 1))


def test_a_row_with_no_text_keeps_its_record(trained_cli, write):
    path = write("a.csv", "label,text\nham,\n,\nspam\nham,Hello\n")
    assert [r["subject"] for r in trained_cli.read_records("classify", path)] == [""] * 3 + [
        "Hello"
    ]


def test_commas_in_an_only_column_are_text(read, write):
    documents = read(write("a.csv", 'text\nHi, you\n"Yes, ""you"""\n'))
    assert [document.content for document in documents] == ["Hi, you", 'Yes, "you"']


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Body,id,Subject,Is Spam\nWin,7,Hi,TRUE\nNoon,8,,0\n"),
        ("a.csv", "v1,v2,,\nspam,Hi,Win,\nham,Noon,,\n"),
        ("a.jsonl", '{"subject":"Hi","body":"Win","spam":true}\n{"body":"Noon","spam":0}\n'),
    ],
)
def test_all_text_columns_are_joined_and_flags_become_classes(read, write, name, content):
    assert read.list_labeled(write(name, content)) == [("spam", "Hi\nWin"), ("ham", "Noon")]


def test_options_name_the_columns(cli, write):
    path = write("a.csv", "Fach,label,Inhalt\nKunst,x,Öl auf Leinwand\nSport,x,Tor\nkunst ,x,Ton\n")
    (report,) = cli.read_records("train", path, "--text-column", "inhalt", "--label-column", "Fach")
    assert report["documents"] == {"Kunst": 2, "Sport": 1}


def test_a_row_without_a_label_is_reported_and_not_learned(cli, write):
    result = cli("train", write("a.csv", "label,text\nham,Noon\n,Lost\nspam,Win\n"))
    assert "row 3 has no label" in result.stderr
    assert cli.read_records("status")[0]["documents"] == {"ham": 1, "spam": 1}


def test_full_rows_above_the_header_are_reported(read, write):
    assert read.list_labeled(write("a.csv", f"Exported by,Ann\n{TABLE}")) == ROWS
    assert "row 2 is the header" in read.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "label,blurb\nham,Hi\n", "--text-column one of 'label', 'blurb'"),
        ("a.tsv", "kind\tblurb\nham\tHi\n", "--text-column one of 'kind', 'blurb'"),
        ("a.csv", "id,text\n1,Hi\n", "--label-column one of 'id', 'text'"),
        ("a.csv", "topic,sentiment,text\na,b,Hi\n", "'topic', 'sentiment'.*--label-column"),
        ("a.csv", 'label,text\nham,"a\nb"\nham,Hi, you\n', r"row 3 \(line 4\): it has 3 cells"),
        ("a.csv", 'label,text\nham,"Hi\nspam,Win\n', "row 2: a quoted cell"),
        ("a.csv", "label,text\nham,Hi\nthere\n", "row 3: it has no cell for the text"),
        ("a.tsv", "ham\tHi\nthere\n", "row 2: it has no cell for the text"),
        ("a.csv", "text,spam\nHi,maybe\n", "row 2: 'maybe'"),
        ("a.jsonl", '{"text":"Hi","label":"a"}\n{"text":\n', "line 2: this is not a complete"),
        ("a.jsonl", '{"text":"Hi","label":["a"]}\n', "line 1: 'label' is an array"),
        ("a.jsonl", '{"blurb":"Hi"}\n', "--text-column one of 'blurb'"),
    ],
)
def test_an_invalid_table_is_rejected_with_the_location_and_cause(
    read, write, name, content, message
):
    with pytest.raises(SourceError, match=f"{name}.*{message}"):
        read(write(name, content), requires_labels=True)


def test_rows_before_an_invalid_one_are_still_classified(trained_cli, write):
    path = write("a.csv", "id,text\n1,Hi\n2,Hi, you\n")
    result = trained_cli("classify", path, "--format", "jsonl", status=1)
    assert len(result.stdout.splitlines()) == 1


def test_text_after_an_ascii_sample_is_decoded_as_utf8_or_rejected(read, write, monkeypatch):
    monkeypatch.setattr("spamfilter.fileio.text._SAMPLE_BYTES", 100)
    table = "text\n" + "plain\n" * 5000 + "café\n"
    assert read(write("a.csv", table))[-1].content == "café"
    with pytest.raises(SourceError, match=r"line 5002: .* UTF-8"):
        read(write("a.csv", table.encode("cp1252")))
