import csv
import io
import math
import os
import pty
import subprocess
import sys

import pytest

from spamfilter.cli.output.terminal import fit_to_width

SPAM_POSITIONS = [2, 5, 7, 9, 11]
HOSTILE = (
    "From: =?utf-8?q?=1B]0;x=07?= <a@example.com>\n"
    "Subject: =?utf-8?q?=3D1+1;=3D2=1B[2J=C2=9B=E2=80=AE=0D=0Az?=\n\nx"
)


def build_command(trained, *arguments):
    return [sys.executable, "-m", "spamfilter", "--db", trained.database, *map(str, arguments)]


@pytest.fixture(scope="module")
def large_mbox(tmp_path_factory, corpora):
    path = tmp_path_factory.mktemp("large") / "large.mbox"
    path.write_bytes((corpora / "Junk.mbox").read_bytes() * 90)
    return path


def test_new_mail_gets_the_right_labels(trained_cli, corpora):
    rows = trained_cli.read_records("classify", corpora / "New.mbox")
    assert [row["position"] for row in rows] == list(range(1, 13))
    assert [row["position"] for row in rows if row["label"] == "spam"] == SPAM_POSITIONS
    for row in rows:
        assert row["verdict"] in (row["label"], "unsure")
        assert row["probabilities"]["spam"] == pytest.approx(1 / (1 + math.exp(-row["score"])))


def test_with_no_model_one_line_says_what_to_do(cli, corpora):
    (line,) = cli("classify", corpora / "New.mbox", status=1).stderr.splitlines()
    assert "spamfilter train" in line
    assert not cli.database.exists()


def test_several_cores_give_the_same_bytes(trained, large_mbox):
    one, two = (
        subprocess.check_output(
            build_command(trained, "classify", large_mbox, "--format=jsonl", "-j", jobs)
        )
        for jobs in (1, 2)
    )
    assert one == two
    assert one.count(b"\n") == 87 * 90


@pytest.mark.parametrize("output_format", ["table", "jsonl", "csv"])
def test_a_closed_pipe_exits_silently(trained, large_mbox, output_format):
    arguments = build_command(trained, "classify", large_mbox, "--format", output_format, "-j", 2)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("name", ["classify", "explain"])
@pytest.mark.parametrize("output_format", ["table", "jsonl", "csv"])
def test_control_characters_are_never_printed(trained_cli, name, output_format):
    output = trained_cli(name, "-", "--format", output_format, input=HOSTILE).stdout_bytes.decode()
    assert output.replace("\n", "").isprintable()


def test_a_csv_cell_is_never_a_formula(trained_cli):
    (row,) = csv.DictReader(
        io.StringIO(trained_cli("classify", "-", "--format=csv", input=HOSTILE).stdout)
    )
    assert row["subject"].startswith("'=1+1;'=2")
    assert float(row["probabilities.spam"]) == pytest.approx(
        1 / (1 + math.exp(-float(row["score"])))
    )


def test_only_a_terminal_gets_color(trained, trained_cli, corpora):
    primary, secondary = pty.openpty()
    subprocess.run(
        build_command(trained, "classify", corpora / "New.mbox"), stdout=secondary, check=True
    )
    output = os.read(primary, 2**16).decode()
    os.close(primary), os.close(secondary)
    assert "\x1b[32mham" in output
    assert "Easter lunch" in output
    piped = trained_cli("classify", corpora / "New.mbox")
    assert "\x1b" not in piped.stdout
    assert piped.stderr.startswith("12 messages: ")


def test_wide_characters_keep_the_columns_aligned():
    assert fit_to_width("ที่", 1) == "ที่"
    assert fit_to_width("\u0301", 0) == "\u0301"
    assert [fit_to_width("发票发票", width) for width in (5, 6, 9)] == [
        "发票…",
        "发票… ",
        "发票发票 ",
    ]


def test_one_message_loads_no_slow_library(trained, corpora):
    arguments = build_command(trained, "classify", corpora / "New.mbox")
    arguments[1:1] = ["-X", "importtime"]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert " numpy\n" in imports
    assert not [
        name
        for name in ("scipy", "nltk", "sqlite_utils", "multiprocessing", "urllib.request")
        if f" {name}\n" in imports
    ]


def test_training_loads_no_unused_library(cli, corpora):
    options = ["--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox"]
    arguments = build_command(cli, "train", *options)
    arguments[1:1] = ["-X", "importtime"]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert " sqlite_utils\n" in imports
    assert not [name for name in ("pandas.core", "pytest", "unittest") if f" {name}\n" in imports]
