import csv

import numpy as np
import pytest


@pytest.fixture
def write_table(tmp_path):
    """Return a function that writes rows as a CSV file, or a string verbatim."""

    def write_table(content, name="table.csv", encoding="utf-8"):
        with open(tmp_path / name, "w", newline="", encoding=encoding) as file:
            file.write(content) if isinstance(content, str) else csv.writer(file).writerows(content)
        return tmp_path / name

    return write_table


@pytest.fixture(scope="session")
def clusters():
    """Two classes of two clusters each, which no single Gaussian describes."""
    rng = np.random.RandomState(0)
    centers = [(0, 0), (3, 3), (-3, 3), (3, -3)]
    points = np.vstack([rng.multivariate_normal(center, np.eye(2), 500) for center in centers])
    return points, np.repeat(["A", "B"], 1000)


@pytest.fixture(scope="session")
def markov_chain():
    """Categories in which each column tends to copy the previous one, shifted by the class."""
    rng = np.random.default_rng(1)
    labels = rng.integers(2, size=300)
    columns = [rng.integers(3, size=300)]
    for _ in range(3):
        is_copied = rng.random(300) < 0.7
        columns.append(np.where(is_copied, (columns[-1] + labels) % 3, rng.integers(3, size=300)))
    return np.array(list("abc"))[np.array(columns).T], labels


@pytest.fixture(scope="session")
def messages():
    """A table of mixed columns with a header row. Some cells are empty."""
    rng = np.random.default_rng(2)
    rows = [["sender", "links", "size", "class"]]
    for row in range(80):
        spam = row % 2
        sender = rng.choice(["knöwn", "new", "None"], p=[[0.7, 0.2, 0.1], [0.1, 0.6, 0.3]][spam])
        cells = [sender, rng.integers(2) + spam, f"{rng.normal(20 - 6 * spam, 3):.3f}"]
        rows.append(
            [*("" if rng.random() < 0.05 else str(c) for c in cells), ["ham", "spam"][spam]]
        )
    return rows
