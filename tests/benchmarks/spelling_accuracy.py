"""Compares spelling with aspell and symspellpy: accuracy, false positives, corrections and speed.

Usage: python spelling_accuracy.py DATA

DATA contains spelling/*.tsv, with the columns typo, intended, left and right. Any prose/*.txt in it
is checked in addition to Python's language reference.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from pydoc_data.topics import topics

from harness import (
    SPAMFILTER,
    measure_medians,
    print_machine,
    print_table,
    require_program,
    time_commands,
)
from symspellpy import SymSpell, Verbosity

ASPELL = ["aspell", "--lang=en", "--encoding=utf-8"]
LARGE_FILE_TYPOS = 30_000
SYMSPELL_COMMAND = """
import sys
sys.path.insert(0, sys.argv[1])
from spelling_accuracy import load_symspell, suggest_with_symspell
suggest_with_symspell(load_symspell(), open(sys.argv[2]).read().split())
"""


def read_collection(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def run_spell(*arguments, text=None):
    command = [SPAMFILTER, "spell", "--format", "jsonl", "--plain", *arguments]
    process = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8")
    return [json.loads(line) for line in process.stdout.splitlines()]


def check_in_context(rows):
    """Return the record of each typo in `rows`, checked in its sentence; None if not flagged."""
    prefixes = [f"{row['left']} ".lstrip() for row in rows]
    lines = [
        f"{left}{row['typo']} {row['right']}" for left, row in zip(prefixes, rows, strict=True)
    ]
    records = {(item["line"], item["column"]): item for item in run_spell(text="\n\n".join(lines))}
    return [records.get((2 * number + 1, len(left) + 1)) for number, left in enumerate(prefixes)]


def get_suggested_words(records):
    return [
        [item["word"] for item in record["suggestions"]] if record else [] for record in records
    ]


def suggest_with_aspell(words):
    text = "".join(f"^{word}\n" for word in words)
    output = subprocess.check_output([*ASPELL, "-a"], input=text, encoding="utf-8")
    responses = re.findall(r"(?:.+\n)*\n", output.partition("\n")[2])
    return [response.partition("\n")[0].partition(": ")[2].split(", ") for response in responses]


def load_symspell():
    symspell = SymSpell()
    symspell.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    return symspell


def suggest_with_symspell(symspell, words):
    return [[item.term for item in symspell.lookup(word.lower(), Verbosity.ALL)] for word in words]


def compute_top_k_accuracy(k, rows, suggestions):
    hits = [
        row["intended"].lower() in [word.lower() for word in words[:k]]
        for row, words in zip(rows, suggestions, strict=True)
    ]
    return 100 * sum(hits) / len(hits)


def print_accuracy(collections):
    symspell, accuracy, fixes = load_symspell(), [], []
    for name, rows in collections.items():
        typos, context_records = [row["typo"] for row in rows], check_in_context(rows)
        peers = [suggest_with_aspell(typos), suggest_with_symspell(symspell, typos)]
        suggestions_by_title = {name: get_suggested_words(run_spell("--", *typos))}
        if any(row["left"] or row["right"] for row in rows):
            suggestions_by_title[f"{name}, with context"] = get_suggested_words(context_records)
        for title, suggestions in suggestions_by_title.items():
            scores = [
                [compute_top_k_accuracy(n, rows, s) for n in (1, 5)] for s in (suggestions, *peers)
            ]
            ratio = (100 - scores[0][0]) / (100 - max(first for first, _ in scores[1:]) or 1)
            accuracy.append([title, *(f"{a:.1f} / {b:.1f}" for a, b in scores), f"{ratio:.2f}"])
        changes = [
            record["correction"].lower() == row["intended"].lower()
            for row, record in zip(rows, context_records, strict=True)
            if record and record["correction"]
        ]
        flagged = sum(map(bool, context_records))
        fixes.append(
            [name, len(rows), flagged, len(changes), f"{sum(changes) / (len(changes) or 1):.1%}"]
        )
    print_table(
        "Spelling: intended word first / within five, %",
        ["collection", "spamfilter", "aspell", "symspellpy", "errors ÷ best peer's"],
        accuracy,
    )
    header = ["collection", "typos", "flagged", "changed", "changes right"]
    print_table("Spelling: `--fix`", header, fixes)


def print_false_positives(data_directory):
    texts = {
        path.stem: path.read_text("utf-8")
        for path in sorted(Path(data_directory).glob("prose/*.txt"))
    }
    # The reference's indented blocks are mostly code, which aspell cannot tell from prose.
    paragraphs = dict.fromkeys("\n\n".join(topics.values()).split("\n\n"))
    texts["Python's reference"] = "\n\n".join(item for item in paragraphs if item[:1].isalpha())
    rows = []
    for name, text in texts.items():
        records = run_spell(text=text)
        aspell_words = subprocess.check_output(
            [*ASPELL, "list"], input=text, encoding="utf-8"
        ).split()
        correction_count = sum(bool(record["correction"]) for record in records)
        rows.append(
            [name, f"{len(text.split()):,}", len(records), len(aspell_words), correction_count]
        )
    header = ["text", "words", "spamfilter", "aspell", "changed by `--fix`"]
    print_table("Spelling: words flagged in edited prose", header, rows)


def read_codespell_typos():
    dictionary = (files("codespell_lib") / "data" / "dictionary.txt").read_text("utf-8")
    return re.findall(r"^([a-z]+)->", dictionary, re.MULTILINE)[::2][:LARGE_FILE_TYPOS]


def print_speed(temporary_directory, typos):
    """Time each program on the distinct `typos`, so that none benefits from caching results."""
    typos_path = Path(temporary_directory, "typos.txt")
    typos_path.write_text("".join(f" {typo}\n" for typo in typos))
    # A check that flags a word exits with 1.
    spamfilter = ["sh", "-c", '"$0" spell --file "$1"; test $? = 1', SPAMFILTER, typos_path]
    aspell = ["sh", "-c", f'{" ".join(ASPELL)} -a < "$0"', typos_path]
    timings = measure_medians(
        {"spamfilter": lambda: time_commands(spamfilter), "aspell": lambda: time_commands(aspell)},
        3,
    )
    benchmark_directory = Path(__file__).parent
    timings["symspellpy"] = time_commands(
        [sys.executable, "-c", SYMSPELL_COMMAND, benchmark_directory, typos_path]
    )
    print_table(
        f"Spelling: a file of {len(typos):,} different typos, as complete commands",
        ["program", "CPU-s", "typos per CPU-s", "× aspell", "MB"],
        [
            [
                name,
                f"{timing.cpu:.2f}",
                f"{len(typos) / timing.cpu:,.0f}",
                f"{timings['aspell'].cpu / timing.cpu:.1f}",
                f"{timing.megabytes:.0f}",
            ]
            for name, timing in timings.items()
        ],
    )


def print_startup(first_run):
    startup_timings = measure_medians(
        {"one word": lambda: time_commands([SPAMFILTER, "spell", "thew"])}, 9
    )
    print_table(
        "Spelling: start-up",
        ["run", "seconds", "CPU-s", "MB"],
        [
            [name, f"{wall:.2f}", f"{cpu:.2f}", f"{megabytes:.0f}"]
            for name, (wall, cpu, megabytes) in {**startup_timings, "first run": first_run}.items()
        ],
    )


def main(data_directory):
    require_program("aspell")
    paths = sorted(Path(data_directory).glob("spelling/*.tsv"))
    if not paths:
        sys.exit(f"{data_directory} contains no spelling/*.tsv.")
    print_machine()
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ.pop("SPAMFILTER_LEXICON", None)
        os.environ.update(
            XDG_CACHE_HOME=temporary_directory,
            XDG_CONFIG_HOME=temporary_directory,
            SPAMFILTER_DB=f"{temporary_directory}/none.db",
        )
        first_run = time_commands([SPAMFILTER, "spell", "thew"])
        collections = {path.stem: read_collection(path) for path in paths}
        print_accuracy(collections)
        print_false_positives(data_directory)
        typos = {row["typo"].lower() for rows in collections.values() for row in rows}
        print_speed(temporary_directory, sorted(typos))
        print_speed(temporary_directory, read_codespell_typos())
        print_startup(first_run)


if __name__ == "__main__":
    main(*sys.argv[1:])
