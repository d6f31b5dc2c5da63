"""Compares spelling on real documentation with aspell and codespell.

Usage: python spelling_documents.py DATA

DATA contains documentation/NAME/, each a tree of one project's documents, and spelling/*.tsv, whose
typos are put into their prose. Any prose/*.txt in it is also used for real-word errors. The changes
of `--fix` are printed, because only a reader can judge them.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from harness import SPAMFILTER, print_machine, print_table, require_program, time_commands
from spelling_accuracy import ASPELL, read_collection

from spamfilter.spelling.document import Document

CODESPELL = str(Path(sys.executable).with_name("codespell"))
ASPELL_MODES = {".html": "html", ".md": "markdown", ".tex": "tex"}
CONFUSIONS = """
    their there they're, then than, form from, its it's, your you're, to too, lose loose,
    accept except, affect effect, whether weather, were where, of off, principal principle,
    quiet quite, whose who's, passed past, advice advise, know now, though through, chose choose"""
MAX_CONFUSIONS_PER_WORD = 25
TYPOS_PER_PROJECT = 500
# Words on both sides select running prose.
PROSE_WORD = re.compile(r"(?<=[a-z] )[a-z']+(?=[,.]? [A-Za-z])")


def read_tree(root):
    paths = [root] if root.is_file() else sorted(filter(Path.is_file, root.rglob("*")))
    return {
        "-".join(path.relative_to(root.parent).parts): path.read_text("utf-8") for path in paths
    }


def write_tree(texts, temporary_directory):
    root = Path(tempfile.mkdtemp(dir=temporary_directory))
    for name, text in texts.items():
        (root / name).write_text(text, "utf-8")
    return root


def index_words(texts):
    """Return {word: [(file name, offset)]} for the running prose, and its number of words."""
    occurrences, word_count = defaultdict(list), 0
    for name, text in texts.items():
        prose = Document(text, name).prose
        word_count += len(re.findall(r"(?<!\S)\W?[A-Za-z][a-z']*\W*(?!\S)", prose.text))
        for match in PROSE_WORD.finditer(prose.text):
            offset, _ = prose.locate(match.start())
            if text.startswith(match[0], offset):
                occurrences[match[0]].append((name, offset))
    return occurrences, word_count


def insert_errors(texts, errors):
    """Apply `errors`, {(file name, offset): (word, typed)}. Return the new texts and a set of
    (file name, line, typed)."""
    texts, locations = dict(texts), set()
    for (name, offset), (word, typed) in sorted(errors.items(), reverse=True):
        text = texts[name]
        texts[name] = text[:offset] + typed + text[offset + len(word) :]
        locations.add((name, text.count("\n", 0, offset) + 1, typed))
    return texts, locations


def sample_typos(occurrences, rows):
    rng = random.Random(0)
    pairs = {(row["intended"], row["typo"]) for row in rows if re.fullmatch("[a-z]+", row["typo"])}
    pairs = sorted(pair for pair in pairs if pair[0] in occurrences)
    pairs = rng.sample(pairs, min(len(pairs), TYPOS_PER_PROJECT))
    return {rng.choice(occurrences[pair[0]]): pair for pair in pairs}


def sample_confusions(occurrences):
    """Replace each word equally often, up to a quarter of its occurrences."""
    rng, errors = random.Random(0), {}
    for words in map(str.split, CONFUSIONS.split(",")):
        for word in words:
            count = min(len(occurrences[word]) // 4, MAX_CONFUSIONS_PER_WORD)
            for location in rng.sample(occurrences[word], count):
                errors[location] = word, rng.choice([other for other in words if other != word])
    return errors


def run_spamfilter(root):
    command = [SPAMFILTER, "spell", "--format", "jsonl", "--file", "."]
    output = subprocess.run(command, cwd=root, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def get_locations(records):
    return [(record["source"], record["line"], record["word"]) for record in records]


def run_codespell(root):
    output = subprocess.run([CODESPELL], cwd=root, capture_output=True, encoding="utf-8").stdout
    matches = re.findall(r"^\./(.+?):(\d+): (\S+) ==>", output, re.MULTILINE)
    return [(name, int(line), word) for name, line, word in matches]


def get_aspell_command(path):
    return [*ASPELL, f"--mode={ASPELL_MODES.get(path.suffix, 'url')}"]


def run_aspell(root):
    """Return (file name, word) for each flag. `aspell list` gives no lines."""
    return [
        (path.name, word)
        for path in root.iterdir()
        for word in subprocess.check_output(
            [*get_aspell_command(path), "list"], input=path.read_bytes()
        )
        .decode()
        .split()
    ]


def time_programs(root, temporary_directory):
    """Return the CPU-seconds of spamfilter, and of aspell with and without suggestions."""
    paths = sorted(root.iterdir())
    joined = Path(temporary_directory, "joined")
    # In aspell's pipe mode, a caret marks a line as text.
    joined.write_bytes(re.sub(rb"(?m)^", b"^", b"\n".join(map(Path.read_bytes, paths))))
    aspell = " ".join(get_aspell_command(paths[0]))
    commands = [
        ["sh", "-c", '"$0" spell --file "$1"; test $? = 1', SPAMFILTER, root],
        ["sh", "-c", f'{aspell} -a < "$0"', joined],
        ["sh", "-c", f'{aspell} list < "$0"', joined],
    ]
    return [time_commands(command).cpu for command in commands]


def describe_changes(project, texts, records):
    for record in records:
        if record["correction"]:
            line, column = texts[record["source"]].split("\n")[record["line"] - 1], record["column"]
            context = line[max(0, column - 30) : column + 35].strip().replace("|", "\\|")
            yield [project, record["word"], record["correction"], context]


def main(data_directory):
    require_program("aspell")
    data = Path(data_directory)
    projects = sorted(data.glob("documentation/*/"))
    rows = [row for path in sorted(data.glob("spelling/*.tsv")) for row in read_collection(path)]
    if not (projects and rows):
        sys.exit(f"{data} must contain documentation/NAME/ and spelling/*.tsv.")
    print_machine()
    typo_rows, confusion_rows, speed_rows, change_rows = [], [], [], []
    with tempfile.TemporaryDirectory() as directory:
        os.environ.pop("SPAMFILTER_LEXICON", None)
        os.environ.update(XDG_CONFIG_HOME=directory, SPAMFILTER_DB=f"{directory}/none.db")
        for source in [*projects, *sorted(data.glob("prose/*.txt"))]:
            texts = read_tree(source)
            root, (occurrences, word_count) = write_tree(texts, directory), index_words(texts)
            records = run_spamfilter(root)
            flag_count = sum(record["kind"] != "misspelling" for record in records)
            changed_texts, expected = insert_errors(texts, sample_confusions(occurrences))
            found = expected & set(
                get_locations(run_spamfilter(write_tree(changed_texts, directory)))
            )
            recall, rate = (
                f"{len(found) / len(expected):.1%}",
                f"{2000 * flag_count / word_count:.2f}",
            )
            confusion_rows.append(
                [source.stem, f"{word_count:,}", len(expected), recall, flag_count, rate]
            )
            if source not in projects:
                continue
            change_rows += describe_changes(source.name, texts, records)
            changed_texts, expected = insert_errors(texts, sample_typos(occurrences, rows))
            changed_root = write_tree(changed_texts, directory)
            changed_records, aspell_flags = run_spamfilter(changed_root), Counter(run_aspell(root))
            new_aspell_flags = Counter(run_aspell(changed_root)) - aspell_flags
            found_counts = [
                len(expected & set(get_locations(changed_records))),
                len(expected & set(run_codespell(changed_root))),
                (new_aspell_flags & Counter((name, word) for name, _, word in expected)).total(),
            ]
            flag_counts = len(records), len(run_codespell(root)), aspell_flags.total()
            results = zip(found_counts, flag_counts, strict=True)
            cells = [f"{found / len(expected):.1%} / {flags:,}" for found, flags in results]
            typo_rows.append([source.name, len(expected), *cells])
            times = time_programs(root, directory)
            megabytes = sum(map(len, texts.values())) / 1e6
            speed_rows.append(
                [source.name, f"{megabytes:.1f}", *(f"{value:.1f}" for value in times)]
            )
    header = ["project", "typos", "spamfilter", "codespell", "aspell"]
    print_table("Documentation: inserted typos found / flags in the original", header, typo_rows)
    header = ["text", "words", "inserted", "found", "flags in the original", "per 2,000 words"]
    print_table("Real-word errors", header, confusion_rows)
    header = ["project", "MB", "spamfilter", "`aspell -a`", "`aspell list`"]
    print_table("Documentation: CPU-seconds", header, speed_rows)
    print_table("Documentation: changes by `--fix`", ["project", "from", "to", "line"], change_rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
