"""Runs each fuzz target on its seeds, so that none is outdated when the fuzzer is next used."""

import pytest
from fuzz.seeds import SEEDS
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_targets_invariants_hold_for_its_seeds(name):
    assert SEEDS[name]
    for seed in SEEDS[name]:
        TARGETS[name](seed)


@pytest.mark.parametrize("prefix", [b"", b'"time": "', b'"name": "'])
def test_the_export_seed_is_imported_even_with_a_lone_surrogate(cli, prefix):
    (seed,) = SEEDS["export"]
    content = seed.replace(prefix, prefix + b"\\ud800") if prefix else seed
    header = b'{"type": "spamfilter export", "version": 2}\n'
    assert cli.read_records("import", "-", input=header + content)[0]["documents"] == {"ham": 1}
