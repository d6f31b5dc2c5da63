"""Selects the columns of a table of texts: by the options, by training, by name or by content."""

from collections.abc import Sequence
from typing import NamedTuple

from spamfilter.errors import SourceError
from spamfilter.sources.document import Columns, ReadOptions
from spamfilter.sources.text import column_names
from spamfilter.sources.text.column_contents import profile_column
from spamfilter.sources.text.column_names import find_column
from spamfilter.text import quote_values

_MAX_LISTED_COLUMNS = 12

type Sample = Sequence[Sequence[str]]  # the first rows, which may lack trailing cells


class Selection(NamedTuple):
    """Indices into `names`."""

    names: Sequence[str]
    text: list[int]
    label: int | None
    kept: list[int]

    def get_names(self, indices: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.names[index].strip() for index in indices)

    def to_columns(self, options: ReadOptions) -> Columns:
        """Return the columns that are read. The labels are read only if `options` require them."""
        label = None if self.label is None else self.names[self.label].strip()
        return Columns(self.get_names(self.text), label if options.requires_labels else None)


def select_columns(
    names: Sequence[str], sample: Sample, source: str, options: ReadOptions
) -> Selection:
    """Select among the columns `names` of `source`, or raise if the choice is not clear."""
    columns, learned = options.columns, options.columns.load_learned()
    for name in (*columns.text, *columns.keep):
        if not find_column(names, name):
            option = "--text-column" if name in columns.text else "--keep-column"
            raise SourceError(
                f"{source} has no column {name!r}; give {option} one of {_list_names(names)}."
            )
    if columns.text:
        texts = column_names.find_text_columns(names, columns)
    elif not (texts := column_names.find_learned_columns(names, columns, learned)):
        texts = _infer_text_columns(names, sample, source, options)
        if learned and not options.requires_labels:
            options.warn(f"{source} does not have the trained columns {quote_values(learned[0])}.")
    kept = list(dict.fromkeys(find_column(names, name)[0] for name in columns.keep))
    selection = Selection(names, texts, None, kept)
    text_columns = columns._replace(text=selection.get_names(texts))
    labels = column_names.find_label_columns(names, text_columns)
    if len(labels) == 1 or not options.requires_labels:
        return selection._replace(label=labels[0] if len(labels) == 1 else None)
    if labels:
        choices = quote_values(selection.get_names(labels))
        raise SourceError(f"{source} has the label columns {choices}; give one to --label-column.")
    column = f"column {columns.label!r}" if columns.label else "label column"
    raise SourceError(
        f"{source} has no {column}; give --label-column one of {_list_names(names)}, "
        "or put --spam or --ham before the file."
    )


def _infer_text_columns(
    names: Sequence[str], sample: Sample, source: str, options: ReadOptions
) -> list[int]:
    """Return the columns that are named like a text, unless another holds the real text."""
    named = column_names.find_text_columns(names, options.columns)
    excluded = {*named, *column_names.find_label_columns(names, options.columns)}
    candidates = [i for i, name in enumerate(names) if name.strip() and i not in excluded]
    if named and not candidates:
        return named
    profiles = {
        index: profile_column(row[index] for row in sample if index < len(row))
        for index in (*named, *candidates)
    }
    prose = [index for index in candidates if profiles[index].is_prose]

    def is_boilerplate(index: int) -> bool:
        return any(profiles[index].is_far_less_varied(profiles[other]) for other in prose)

    others = [index for index in prose if not is_boilerplate(index)]
    informative = [index for index in named if not is_boilerplate(index)]
    length = max((profiles[index].mean_word_count for index in informative), default=0)
    longer = [index for index in others if profiles[index].mean_word_count > length]
    other_names = quote_values([names[index].strip() for index in longer])
    if named and not longer:
        return named
    if not all(column_names.is_title_column(names[index]) for index in informative):
        options.warn(f"{source}: the longer text in {other_names} is not read; see --text-column.")
        return named
    if len(longer) == 1:
        return informative + longer
    if longer:
        raise SourceError(f"{source} has text in {other_names}; give --text-column one or more.")
    raise SourceError(
        f"{source} has no text column with a recognized name; give --text-column one of"
        f" {_list_names(names)}, or add a header row."
    )


def _list_names(names: Sequence[str]) -> str:
    return quote_values([name.strip() for name in names if name.strip()], _MAX_LISTED_COLUMNS)
