"""Every setting and its default. config.toml in the project's root documents them."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any

from spamfilter.errors import SettingsError
from spamfilter.text import find_nearest_name

DEFAULT_MODEL = "fused"
STEMMERS = (
    *("none", "arabic", "danish", "dutch", "english", "finnish", "french", "german", "hungarian"),
    *("italian", "norwegian", "porter", "portuguese", "romanian", "russian", "spanish", "swedish"),
)
_CHOICES = {"stemmer": STEMMERS, "prior": ("fitted", "uniform"), "em": ("guided", "textbook")}
_RANGES = {"characters": (100, 12_000), "false_positive_budget": (0, 0.5)}
_POSITIVE_RANGE = (1e-10, 1e10)


@dataclass(frozen=True)
class Settings:
    """The validated settings. Each field's metadata names its table in config.toml."""

    characters: int = field(default=3_000, metadata={"table": "features"})
    stemmer: str = field(default="none", metadata={"table": "features"})
    starter_corpus: bool = field(default=True, metadata={"table": "features"})
    alpha: float = field(default=1.0, metadata={"table": "naive_bayes"})
    prior: str = field(default="fitted", metadata={"table": "naive_bayes"})
    em: str = field(default="guided", metadata={"table": "naive_bayes"})
    junked_good_cost: float = field(default=50.0, metadata={"table": "verdicts"})
    mistake_cost: float = field(default=3.0, metadata={"table": "verdicts"})
    unsure_cost: float = field(default=1.0, metadata={"table": "verdicts"})
    false_positive_budget: float = field(default=0.0, metadata={"table": "verdicts"})

    def __post_init__(self) -> None:
        for setting in fields(self):
            key, value = f"{setting.metadata['table']}.{setting.name}", getattr(self, setting.name)
            if setting.name in _CHOICES:
                validate_choice(key, value, _CHOICES[setting.name])
                continue
            if setting.type is bool:
                if not isinstance(value, bool):
                    raise SettingsError(f"{key} must be true or false; got {value!r}.")
                continue
            low, high = _RANGES.get(setting.name, _POSITIVE_RANGE)
            if type(value) not in (int, setting.type) or not low <= value <= high:
                noun = "an integer" if setting.type is int else "a number"
                raise SettingsError(
                    f"{key} must be {noun} between {low:g} and {high:g}; got {value!r}."
                )


def validate_choice(parameter: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingsError(f"{parameter} must be one of {', '.join(choices)}; got {value!r}.")


def get_config_path(filename: str) -> str:
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("spamfilter", False), filename)


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """Read the TOML file at `path`, else at SPAMFILTER_CONFIG, else in the config directory.

    Return the defaults if no path is given and the config directory has no config.toml.
    """
    path = path or os.environ.get("SPAMFILTER_CONFIG")
    if not path:
        path = get_config_path("config.toml")
        if not os.path.exists(path):
            return Settings()
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return _parse_settings(tomllib.loads(file.read()))
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, SettingsError) as error:
        raise SettingsError(f"{path}: {error}") from None


def _parse_settings(tables: dict[str, Any]) -> Settings:
    field_names = {f"{item.metadata['table']}.{item.name}": item.name for item in fields(Settings)}
    values: dict[str, Any] = {}
    for table, content in tables.items():
        is_table = isinstance(content, dict)
        entries = {f"{table}.{k}": v for k, v in content.items()} if is_table else {table: content}
        for key, value in entries.items():
            if key not in field_names:
                nearest = find_nearest_name(key.lower(), field_names)
                raise SettingsError(f"there is no setting {key}; the nearest is {nearest}.")
            values[field_names[key]] = value.lower() if isinstance(value, str) else value
    return Settings(**values)
