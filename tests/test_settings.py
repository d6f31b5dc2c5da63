import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest
from nltk.stem.snowball import SnowballStemmer

from spamfilter import Settings, SpamfilterError, load_settings
from spamfilter.settings import STEMMERS

DOCUMENTED = Path(__file__).parent.parent / "config.toml"


def test_config_toml_has_every_setting_at_its_default():
    tables = tomllib.loads(DOCUMENTED.read_text())
    assert {k: v for table in tables.values() for k, v in table.items()} == asdict(Settings())
    assert load_settings(DOCUMENTED) == Settings()


def test_the_stemmers_are_nltks():
    assert set(STEMMERS) == {"none", *SnowballStemmer.languages}


def test_settings_never_come_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text("\ufeff[naive_bayes]\r\nalpha = 2\r\n")
    monkeypatch.chdir(tmp_path)
    assert load_settings().alpha == 1
    monkeypatch.setenv("SPAMFILTER_CONFIG", "config.toml")
    assert load_settings().alpha == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[features]\nstemer = 'english'", "the nearest is features.stemmer"),
        ("alpha = 1", "the nearest is naive_bayes.alpha"),
        ("[naive_bayes]\nalpha = 0", "naive_bayes.alpha must be a number between .*; got 0"),
        ("[naive_bayes]\nalpha = nan", "alpha must be a number between"),
        ("[features]\ncharacters = true", "characters must be an integer"),
        ("[features]\nstemmer = 'klingon'", "stemmer must be one of none, arabic"),
        ("[features", "Expected"),
    ],
)
def test_an_invalid_setting_is_named_with_its_file(tmp_path, text, message):
    (tmp_path / "my.toml").write_text(text)
    with pytest.raises(SpamfilterError, match=f"my.toml: .*{message}"):
        load_settings(tmp_path / "my.toml")
