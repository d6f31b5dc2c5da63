import math
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest

from spamfilter import Settings, SpamFilter
from spamfilter.store.model_serialization import load_scorer
from spamfilter.store.training_database import open_for_writing


@pytest.fixture
def cache_path(cli, trained):
    """The cache of a copy of the trained database, which `cli` opens."""
    shutil.copy(trained.database, cli.database)
    return Path(shutil.copy(f"{trained.database}.scorer", f"{cli.database}.scorer"))


@pytest.mark.parametrize("pattern", [b"\0", b"\xff", b"\x7f"])
@pytest.mark.parametrize("byte_count", [4096, 300_000])
def test_an_overwritten_range_is_detected_and_rebuilt(
    cli, cache_path, corpora, pattern, byte_count
):
    content, expected = cache_path.read_bytes(), cli.read_records("classify", corpora / "New.mbox")
    for offset in range(32, len(content), len(content) // 5):
        cache_path.write_bytes(
            (content[:offset] + pattern * byte_count + content[offset + byte_count :])[
                : len(content)
            ]
        )
        assert cli.read_records("classify", corpora / "New.mbox") == expected
        assert cache_path.read_bytes() == content


def test_a_single_flipped_bit_is_detected(cli, cache_path):
    content = cache_path.read_bytes()
    for offset in [0, 40, len(content) - 1, *Random(0).sample(range(len(content)), 20)]:
        corrupt = bytearray(content)
        corrupt[offset] ^= 1
        cache_path.write_bytes(corrupt)
        load_scorer(str(cli.database))
        assert cache_path.read_bytes() == content


def test_a_scorer_for_long_use_is_independent_of_its_file(cli, cache_path):
    scorer = load_scorer(str(cli.database))
    expected = scorer.model.table.copy()
    with cache_path.open("r+b") as file:
        file.write(b"\xff" * cache_path.stat().st_size)
    assert np.array_equal(scorer.model.table, expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("bias", [math.nan, math.inf, -math.inf])
def test_a_score_that_is_not_finite_is_no_verdict(cli, cache_path, sample, bias):
    with open_for_writing(str(cli.database)) as database:
        scorer = database.read_scorer()
        database.write_scorer(scorer._replace(model=scorer.model._replace(bias=np.array([bias]))))
    messages = [*sample["New"], sample["Junk"][0]]
    for result in SpamFilter(cli.database, Settings()).classify_many(messages):
        assert (result.verdict, result.score) == ("unsure", 0)
        assert "not finite" in result.reason
    headers = cli("filter", input=sample["Junk"][0]).stdout.partition("\n\n")[0]
    assert "X-Spam-Flag: YES" not in headers
    assert "=nan" not in headers
