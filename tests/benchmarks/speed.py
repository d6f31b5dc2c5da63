"""Times spamfilter against bogofilter, including process startup.  Usage: speed.py DATA"""

import sys
import tempfile
from pathlib import Path

from harness import (
    SPAMFILTER,
    find_mail_corpora,
    measure_medians,
    print_machine,
    print_table,
    require_program,
    time_commands,
)
from mailboxes import read_corpus, repeat_messages, write_mbox


def compare_commands(name, messages, test_messages, temporary_directory, rounds=3):
    """Time training on the labeled `messages`, and classifying `test_messages`."""
    directory = temporary_directory / name
    directory.mkdir()
    mbox_paths = {subset: directory / f"{subset}.mbox" for subset in ("spam", "ham", "all")}
    for subset, path in mbox_paths.items():
        source = test_messages if subset == "all" else messages
        write_mbox(path, (message for label, message in source if subset in (label, "all")))

    def time_bogofilter_training():
        (directory / "wordlist.db").unlink(missing_ok=True)
        flags = {"spam": "-s", "ham": "-n"}
        return time_commands(
            *(["bogofilter", "-d", directory, "-M", flags[k], "-I", mbox_paths[k]] for k in flags)
        )

    def time_spamfilter(*arguments):
        return time_commands([SPAMFILTER, "--db", directory / "test.db", *arguments])

    def time_training():
        for path in directory.glob("test.db*"):
            path.unlink()
        return time_spamfilter("train", "--spam", mbox_paths["spam"], "--ham", mbox_paths["ham"])

    def build_classify_timer(*options):
        return lambda: time_spamfilter("classify", mbox_paths["all"], "--format", "jsonl", *options)

    training = {
        "bogofilter, train": time_bogofilter_training,
        "train": time_training,
    }
    classifying = {
        "bogofilter, classify": lambda: time_commands(
            ["bogofilter", "-d", directory, "-M", "-TT", "-I", mbox_paths["all"]]
        ),
        "classify --jobs 1": build_classify_timer("--jobs", 1),
        "classify": build_classify_timer(),
    }
    size = mbox_paths["all"].stat().st_size / 1e6
    rows = format_comparison(measure_medians(training, rounds)) + format_comparison(
        measure_medians(classifying, rounds)
    )
    print_table(f"{name}: {len(test_messages):,} messages, {size:.0f} MB", COLUMN_NAMES, rows)


COLUMN_NAMES = ["command", "wall s", "ratio", "CPU s", "ratio", "MB"]


def format_comparison(timings):
    """Return a table row for each of `timings`, with ratios to the first."""
    peer = next(iter(timings.values()))
    return [
        [
            name,
            f"{wall:.3g}",
            f"{wall / peer.wall:.2f}",
            f"{cpu:.3g}",
            f"{cpu / peer.cpu:.2f}",
            round(size),
        ]
        for name, (wall, cpu, size) in timings.items()
    ]


def measure_startup(database, messages, temporary_directory):
    benchmarks = {
        'python -c "import numpy"': lambda: time_commands([sys.executable, "-c", "import numpy"])
    }
    for name, message in messages.items():
        (path := temporary_directory / f"{name}.eml").write_bytes(message)
        command = [SPAMFILTER, "--db", database, "classify", path]
        benchmarks[f"classify, {name} message"] = lambda command=command: time_commands(command)
    print_table(
        "One message in a new process",
        COLUMN_NAMES,
        format_comparison(measure_medians(benchmarks, 41)),
    )


def main(data):
    require_program("bogofilter")
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        indexes = find_mail_corpora(data, temporary_directory)
        old, recent = (list(read_corpus(indexes[name])) for name in ("spamassassin", "commercial"))
        for name, corpus, count in (("Old", old, 18_000), ("Recent", recent, 4_500)):
            messages = list(repeat_messages(corpus, count))
            compare_commands(name, messages, messages, temporary_directory)
            # Repeated mail favors caches, and learned mail needs no excerpts.
            half = len(corpus) // 2
            compare_commands(f"{name}, unseen", corpus[:half], corpus[half:], temporary_directory)
        plain = next(message for _, message in old if b"html" not in message.lower())
        html = next(message for label, message in recent if label == "ham" and b"<table" in message)
        measure_startup(
            temporary_directory / "Old" / "test.db",
            {"plain": plain, "HTML": html},
            temporary_directory,
        )


if __name__ == "__main__":
    main(sys.argv[1])
