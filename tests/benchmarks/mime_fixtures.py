"""Compares decoded subjects and bodies with the expected output of Stalwart's mail-parser.

python tests/benchmarks/mime_fixtures.py DATA

DATA/fixtures holds mail-parser/*/NNN.eml and NNN.json, or fixtures.tar.xz with that directory.
"""

import json
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import turbohtml
from harness import print_table

from spamfilter.features.extraction import extract_fields


def split_words(text):
    return re.findall(r"\w+", text)


def read_expected_text(path):
    """Return the subject and the displayed body in the parser's output at `path`."""
    output = json.loads(path.read_bytes())
    parts = output["parts"]
    subjects = [header["value"] for header in parts[0]["headers"] if header["name"] == "subject"]
    subject = subjects[0]["Text"] if subjects and "Text" in subjects[0] else ""
    bodies = [parts[index]["body"] for index in output["html_body"]]
    texts = [turbohtml.parse(body["Html"]).to_text() for body in bodies if "Html" in body]
    texts += [body["Text"] for body in bodies if "Text" in body]
    return subject, "\n".join(texts)


def find_differences(path):
    """Yield "subject" if it differs, and "body" if it lacks any of the expected words."""
    subject, body = read_expected_text(path.with_suffix(".json"))
    (fields,) = extract_fields([path.read_bytes()])
    if fields.subject.split() != subject.split():
        yield "subject"
    if not set(split_words(body)) <= set(split_words(fields.body)):
        yield "body"


def main(data):
    with tempfile.TemporaryDirectory() as temporary_directory:
        for archive in Path(data, "fixtures").glob("*.tar.xz"):
            with tarfile.open(archive) as tar_file:
                tar_file.extractall(temporary_directory, filter="data")
        roots = (Path(data, "fixtures"), Path(temporary_directory))
        paths = sorted(path for root in roots for path in root.glob("**/mail-parser/*/*.eml"))
        differences = {f"{p.parent.name}/{p.stem}": list(find_differences(p)) for p in paths}
    if not differences:
        sys.exit(f"{data}/fixtures has no mail-parser fixtures.")
    failures = [f"{name} ({', '.join(fields)})" for name, fields in differences.items() if fields]
    row = [len(differences), len(differences) - len(failures), ", ".join(failures)]
    print_table("mail-parser fixtures", ["messages", "agreeing", "differing"], [row])


if __name__ == "__main__":
    main(*sys.argv[1:])
