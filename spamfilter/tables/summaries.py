"""Maximum-likelihood Gaussian estimates of a numeric column, overall or by group."""

from dataclasses import dataclass

import numpy as np

from spamfilter.fileio.cells import find_missing_values
from spamfilter.models.estimators import gaussian_mle
from spamfilter.tables.dataset import Column, ColumnType
from spamfilter.tables.encoding import encode_rows
from spamfilter.tables.table import Table, TableError
from spamfilter.text import quote_value


@dataclass(frozen=True)
class ColumnSummary:
    column: str
    group: str | None
    count: int
    missing: int
    mean: float | None = None  # these three are None for a group without values
    variance: float | None = None
    standard_deviation: float | None = None


def summarize_column(table: Table, name: str, group_by: str | None = None) -> list[ColumnSummary]:
    """Return one summary of the column `name`, or one for each value of the column `group_by`."""
    name = table.resolve_name(name)
    values = encode_rows((Column(name, ColumnType.NUMERIC),), table).values[:, 0]
    if np.isnan(values).all():
        raise TableError(f"{table.source}, column {quote_value(name)}: there are no numbers.")
    rows_by_group: dict[str | None, list[int]] = {}
    groups = table.get_cells(group_by) if group_by else [""] * len(table)
    missing_values = find_missing_values(set(groups))
    for row, cell in enumerate(groups):
        group = None if not group_by else "" if cell in missing_values else cell
        rows_by_group.setdefault(group, []).append(row)
    summaries = []
    for group, rows in rows_by_group.items():
        estimate = gaussian_mle(values[rows])
        count = int(estimate.count)
        moments = (estimate.mean, estimate.variance, estimate.variance**0.5) if count else ()
        summaries.append(ColumnSummary(name, group, count, len(rows) - count, *map(float, moments)))
    return summaries
