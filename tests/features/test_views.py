import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import spamfilter
from spamfilter.features.extractors import extract_symbols
from spamfilter.features.fields import Fields
from spamfilter.features.matrix import build_term_matrix
from spamfilter.features.terms import BATCH_DOCUMENTS, FeatureConfig, extract_terms
from spamfilter.features.views import FEATURE_VERSION, VIEWS, View, get_view_indices

NEXT_VERSION = FEATURE_VERSION + 1
VIEW_MODULE = """
from functools import partial

from spamfilter.features.extractors import extract_symbols


def list_symbols(fields):
    return ["subject-length:odd" if len(fields.subject) % 2 else "subject-length:even"]


extract_parity = partial(extract_symbols, list_symbols)
"""


def list_link_domains(fields):
    return [f"link-domain:{domain}" for domain in re.findall(r"://([\w.]+)", fields.body)]


@pytest.fixture
def register_views():
    """Return a function that appends `count` views to the registry for one test."""
    original_count = len(VIEWS)
    view = View("links", partial(extract_symbols, list_link_domains), 1, NEXT_VERSION)
    yield lambda count: VIEWS.extend([view] * count)
    del VIEWS[original_count:]


@pytest.mark.parametrize("view_count", [1, 12])
def test_an_older_model_ignores_new_views(trained, sample, register_views, view_count):
    messages = [*sample["New"], *sample["Junk"][:3], "see http://example.org"]
    expected = list(trained.classify_many(messages)), trained.explain_one(messages[-1])
    register_views(view_count)
    assert (list(trained.classify_many(messages)), trained.explain_one(messages[-1])) == expected


@pytest.mark.parametrize("view_count", [1, 12])
def test_new_views_add_terms_and_preserve_the_others(register_views, view_count):
    documents = [Fields(body=f"see http://host{n}.example") for n in range(BATCH_DOCUMENTS)]
    documents[1] = Fields()
    config, original_count = FeatureConfig(3000, use_phrases=True, version=NEXT_VERSION), len(VIEWS)
    before = extract_terms(documents, config)
    register_views(view_count)
    terms, _, edges, *_ = extract_terms(documents, config)
    assert edges.shape == (BATCH_DOCUMENTS, original_count + view_count + 1)
    assert terms[terms >> 48 < original_count].tolist() == before.terms.tolist()
    assert edges[1, 0] == edges[1, -1]
    new_terms = terms[edges[-1, original_count] : edges[-1, -1]]
    assert (new_terms >> 48).tolist() == list(range(original_count, len(VIEWS)))
    vocabulary = build_term_matrix(documents, config, 100_000).vocabulary
    spellings = vocabulary.find_spellings(vocabulary.find_columns(new_terms), documents, config)
    assert spellings == [("links", f"link-domain:host{BATCH_DOCUMENTS - 1}.example")] * view_count


def test_one_file_and_one_registry_line_add_a_view(tmp_path, corpora):
    package = shutil.copytree(Path(spamfilter.__file__).parent, tmp_path / "spamfilter")
    (package / "features/parity.py").write_text(VIEW_MODULE)
    registry = package / "features/views.py"
    entry = f'    View("parity", parity.extract_parity, 1, version={NEXT_VERSION}),\n'
    source = registry.read_text().replace("import extractors", "import extractors, parity")
    registry.write_text(source.replace("\n]\n", f"\n{entry}]\n"))

    def run_command(*arguments):
        command = [sys.executable, "-m", "spamfilter", "--db", tmp_path / "db", *arguments]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        output = subprocess.check_output(
            [*command, "--format=jsonl"], cwd=tmp_path, env=environment
        )
        return list(map(json.loads, output.splitlines()))

    spam, ham, new = (corpora / f"{name}.mbox" for name in ("Junk", "Inbox", "New"))
    run_command("train", "--spam", spam, "--ham", ham, "--unlabeled", new)
    results = run_command("classify", new)
    assert {"spam", "ham"} <= {result["verdict"] for result in results}
    symbols = set()
    for result, explanation in zip(results, run_command("explain", new), strict=True):
        contributions = explanation["contributions"]
        symbols.update(term["text"] for term in contributions if term["where"] == "parity")
        total = explanation["baseline"] + sum(term["weight"] for term in contributions)
        assert total == pytest.approx(result["score"], abs=1e-4)
    assert symbols == {"subject-length:odd", "subject-length:even"}


def test_selected_terms_equal_those_of_documents_without_the_other_fields():
    documents = [Fields(subject=f"note {n}", body=f"text {n} of the note" * n) for n in range(5)]
    config, rows = FeatureConfig(3000, use_counts=True), [3, 0, 4]
    selected = extract_terms(documents, config).select(get_view_indices("subject"), rows)
    expected = extract_terms([Fields(subject=documents[row].subject) for row in rows], config)
    assert [array.tolist() for array in selected[:3]] == [array.tolist() for array in expected[:3]]
