"""The exact calls of each mail program, with the real bogofilter for the form of the output."""

import re
import subprocess
from pathlib import Path

import pytest
from delivery.processes import SPAMFILTER, TIMEOUT_SECONDS, find_program, run_command

from spamfilter import Settings, SpamFilter
from spamfilter.delivery.bogofilter.output import Bogosity, add_bogosity_header
from spamfilter.sources.mail.status_headers import has_own_spam_verdict

PROGRAM = f"{SPAMFILTER}-bogofilter"


@pytest.fixture(autouse=True)
def default_database(database, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DB", str(database))
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)


@pytest.fixture(scope="module")
def real_bogofilter(tmp_path_factory, corpora):
    command = [find_program("bogofilter"), "-C", "-d", tmp_path_factory.mktemp("wordlist")]
    for flag, name in (("-s", "Junk"), ("-n", "Inbox")):
        run_command(*command, flag, "-I", corpora / f"{name}.mbox", check=True)
    return command


@pytest.fixture
def files(tmp_path, sample):
    """A spam and a ham that both filters have learned, named as in an MH folder."""
    (directory := tmp_path / "my mail").mkdir()
    for name, mailbox in (("1", "Junk"), ("2", "Inbox")):
        (directory / name).write_bytes(sample[mailbox][0])
    return [directory / "1", directory / "2"]


def mask_numbers(output):
    output = re.sub(rb"version=[\d.]+", b"version=#", output)
    return re.sub(rb"(?m)(spamicity=|\b[SHU] |^)[01]\.(\d{6}|\d{16})(?=,|$)", rb"\1#", output)


def read_label_counts(database):
    return SpamFilter(database, Settings()).status().documents


@pytest.mark.parametrize("flags", ["-p -e", "--unicode=yes", "-u -e -p", "-v", "-t", "-TT"])
def test_output_and_status_match_bogofilter(real_bogofilter, files, flags):
    for file in files:
        message = b"X-Bogosity: Ham,\n forged\n" + file.read_bytes()
        actual = run_command(PROGRAM, *flags.split(), input=message)
        expected = run_command(*real_bogofilter, *flags.split(), input=message)
        assert actual.returncode == expected.returncode, actual.stderr
        assert mask_numbers(actual.stdout) == mask_numbers(expected.stdout)


def test_bulk_modes_match_bogofilter(real_bogofilter, files, tmp_path):
    separator = b"From a@example.org Mon Jan  5 10:00:00 2026\n"
    (mbox := tmp_path / "mbox").write_bytes(b"\n".join(separator + f.read_bytes() for f in files))
    for flags in (["-t", "-B", *files], ["-M", "-v", "-I", mbox], ["-M", "-p", "-I", mbox]):
        actual, expected = run_command(PROGRAM, *flags), run_command(*real_bogofilter, *flags)
        assert actual.returncode == expected.returncode == 1
        assert mask_numbers(actual.stdout) == mask_numbers(expected.stdout)


def test_kmail_finds_the_program_and_reads_the_header(spam, ham):
    version = run_command(PROGRAM, "-V")
    assert (version.returncode, version.stdout[:19]) == (0, b"bogofilter version ")
    for message in (spam, ham):
        output = run_command(PROGRAM, "-p", "-e", input=message).stdout
        value = re.search(rb"X-Bogosity:(.*)", output)[1]
        assert bool(re.search(rb"(?i)(yes)|(spam\b)", value)) == (message is spam)
        assert has_own_spam_verdict(output) == (message is spam)


def test_claws_gets_an_answer_to_each_name_before_it_sends_the_next(files):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([PROGRAM, "-T", "-b"], **pipes) as process:
        for file, letter in zip([*files, Path("/no/such/3")], "SHU", strict=True):
            process.stdin.write(f"{file}\n".encode())
            name, answer, number = process.stdout.read(4096).decode().rsplit("/", 1)[1].split(" ")
            assert (name, answer) == (file.name, letter)
            assert 0 <= float(number) <= 1
        process.stdin.close()
        assert process.wait(TIMEOUT_SECONDS) == 3


@pytest.mark.parametrize(
    ("spam_flags", "ham_flags"),
    [
        pytest.param("-s", "-n", id="KMail"),
        pytest.param(
            "--register-spam --unicode=yes", "--register-ham --unicode=yes", id="Evolution"
        ),
        pytest.param("-s -I FILE", "-Sn -b", id="Claws"),
        pytest.param("-N -s -I FILE", "-n -S -I FILE", id="Sylpheed"),
    ],
)
def test_a_mail_program_learns_and_corrects(files, tmp_path, spam_flags, ham_flags):
    for label, flags in (("spam", spam_flags), ("ham", ham_flags)):
        arguments = [files[0] if word == "FILE" else word for word in flags.split()]
        content = f"{files[0]}\n".encode() if "-b" in arguments else files[0].read_bytes()
        assert run_command(PROGRAM, "-d", tmp_path, *arguments, input=content).returncode == 0
        assert read_label_counts(tmp_path / "spamfilter.db") == {label: 1}


def test_evolution_gets_a_verdict_after_its_first_registration(tmp_path, spam, ham):
    command = (PROGRAM, "-d", tmp_path / "new")
    completed = run_command(*command, "-p", "-e", input=spam)
    assert (completed.returncode, completed.stdout) == (3, spam)
    assert run_command(*command, input=spam).returncode == 3
    run_command(*command, "--register-ham", input=ham, check=True)
    assert run_command(*command, input=spam).returncode == 2


def test_unregistering_erases_only_that_class(database, files):
    counts = read_label_counts(database)
    run_command(PROGRAM, "-S", "-B", *files, check=True)
    assert read_label_counts(database) == counts | {"spam": counts["spam"] - 1}


def test_it_uses_the_daemon_of_its_own_database_only(start_daemon, database, spam, ham):
    expected = run_command(PROGRAM, "-TT", input=ham).stdout
    daemon = start_daemon()
    assert run_command(PROGRAM, "-TT", input=ham).stdout == expected
    run_command(PROGRAM, "-s", input=ham, check=True)
    assert run_command(PROGRAM, input=ham).returncode == 0
    run_command(PROGRAM, "-d", database.parent, "-n", input=spam, check=True)
    assert read_label_counts(database.with_name("spamfilter.db")) == {"ham": 1}
    daemon.stop()
    assert (daemon.log.count("verdict="), daemon.log.count("label=")) == (2, 1)


@pytest.mark.parametrize(
    ("flags", "error_text"),
    [("-p -o 0.9", b"-o is not supported"), ("-s -n", b"-s cannot be"), ("-I /no/x", b"/no/x")],
)
def test_an_invalid_command_line_is_an_error_that_loses_no_mail(spam, flags, error_text):
    completed = run_command(PROGRAM, *flags.split(), input=spam)
    assert (completed.returncode, completed.stdout) == (3, spam if "-p" in flags else b"")
    assert error_text in completed.stderr


@pytest.mark.parametrize(
    ("message", "template"),
    [(b"A: b\r\n\r\nc", b"A: b\r\n%s\r\n\r\nc"), (b"A: b", b"A: b\n%s\n"), (b"\nc", b"%s\n\nc")],
)
def test_the_header_is_last_and_has_the_line_ending_of_the_message(message, template):
    bogosity = Bogosity.from_verdict("unsure", 1)
    assert add_bogosity_header(message, bogosity) == template % bogosity.format_header().encode()
    assert bogosity.spamicity < 0.99


def test_token_dumps_point_to_the_migration_page(real_bogofilter, cli, tmp_path):
    wordlist = real_bogofilter[-1] / "wordlist.db"
    dumps = [
        wordlist.read_bytes(),
        run_command(find_program("bogoutil"), "-d", wordlist).stdout,
        b"v\t3\tdb_version # this must be the first line!!!\nv\t5\tnum_spam\n",
        b"0.000          0          3          0  non-token data: bayes db version\n",
        b"REDIS0011\xfa\x09redis-ver",
    ]
    for content in dumps:
        (path := tmp_path / "dump.txt").write_bytes(content)
        for arguments in (["train"], ["train", "--spam"], ["import"]):
            assert "docs/migrating.md" in cli(*arguments, path, status=1).stderr
