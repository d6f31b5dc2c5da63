"""Fuzzes one parser with atheris: python tests/fuzz/run.py TARGET DIRECTORY [-max_total_time=60]

DIRECTORY stores the corpus and the failing inputs. Add failures to tests/faults/test_parsers.py.
"""

import os
import sys
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).parents[1]))  # for the writer of `.pst` files

from seeds import SEEDS

# When instrumented, these leak memory on every input, and they have few branches to guide fuzzing.
_VECTORIZED_MODULES = [
    f"spamfilter.features.{target_name}"
    for target_name in ("batch", "deobfuscation", "extractors", "terms", "tokenizer")
]


def main(target_name, directory, *options):
    corpus_directory = Path(directory, target_name)
    corpus_directory.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS[target_name]):
        (corpus_directory / f"seed-{index}").write_bytes(seed)
    # The speller saves words on request, and must not write to the user's word list.
    for variable in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        os.environ[variable] = os.path.abspath(directory)
    with atheris.instrument_imports(include=["spamfilter"], exclude=_VECTORIZED_MODULES):
        from targets import TARGETS

        TARGETS[target_name](SEEDS[target_name][0])  # triggers the lazy imports
        max_length = max(4096, *map(len, SEEDS[target_name]))  # a longer seed would be truncated
        limits = [f"-max_len={max_length}", "-timeout=10", "-rss_limit_mb=1000"]
        atheris.Setup(
            [
                sys.argv[0],
                str(corpus_directory),
                f"-artifact_prefix={corpus_directory}-",
                *limits,
                *options,
            ],
            TARGETS[target_name],
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
