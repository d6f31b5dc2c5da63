"""Parses Mork, the append-only text database of Thunderbird's `.msf` files.

A file is a snapshot followed by transactions. Each consists of dictionaries `<(ID=value)>`, tables
`{ID rows}` and rows `[ID cells]`. A cell is `(column=value)`, where `^ID` refers to a dictionary
entry. The grammar is in Thunderbird's `mailnews/db/mork/morkParser.cpp`.
"""

import re
from collections.abc import Collection, Iterator

SIGNATURE = b"// <!-- <mdb:mork"
# `$` is escaped in values, so these markers occur nowhere else.
_TRANSACTION_START = re.compile(rb"@\$\$\{[0-9A-Fa-f]+\{@")
_TRANSACTION_END = re.compile(rb"@\$\$\}(~?)[^}]{0,32}\}@")
_TOKEN = re.compile(
    rb"""(?:\s++|//.*+)*+(
        \((?:[^)\\]++|\\[\s\S])*+\)                     # a cell
      | [0-9A-Fa-f]++(?::\^?\w++)?                      # an ID, with an optional scope
      | [\s\S] | \Z
    )""",
    re.VERBOSE,
)
_CELL = re.compile(rb"\(\s*(\^?[^=^\s]+)\s*([=^])(.*)\)", re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:\r\n?|\n\r?)|\\(.)|\$([0-9A-Fa-f]{2})", re.DOTALL)

type Row = dict[bytes, bytes]
type _Key = tuple[bytes, int]  # the scope and the ID of a table or row


class MorkError(ValueError):
    """The data is not a complete Mork database."""


def parse_tables(data: bytes, columns: Collection[bytes]) -> dict[bytes, list[Row]]:
    """Return the rows of each kind of table in `data`, with only the cells in `columns`."""
    if not data.startswith(SIGNATURE):
        raise MorkError("it does not start with the Mork signature")
    database = _Database(columns)
    try:
        for content in _iterate_committed_content(data):
            database.apply_changes(match[1] for match in _TOKEN.finditer(content) if match[1])
    except StopIteration:
        raise MorkError("it is truncated") from None
    except KeyError, ValueError:
        raise MorkError("it has a syntax error") from None
    tables: dict[bytes, list[Row]] = {}
    for table, kind in database.table_kinds.items():
        tables.setdefault(kind, []).extend(database.tables[table].values())
    return tables


def _iterate_committed_content(data: bytes) -> Iterator[bytes]:
    """Yield the snapshot and each transaction, except those that are aborted or incomplete."""
    snapshot, *transactions = _TRANSACTION_START.split(data)
    yield snapshot
    for transaction in transactions:
        if (end := _TRANSACTION_END.search(transaction)) and not end[1]:
            yield transaction[: end.start()]
            yield transaction[end.end() :].partition(b"@")[0]


def _decode_escape(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[2], 16)]) if escape[2] else escape[1] or b""


def _split_cell(token: bytes) -> tuple[bytes, ...]:
    """Return the column, the operator (`=` or `^`) and the undecoded value of the cell `token`."""
    if not (cell := _CELL.fullmatch(token)):
        raise ValueError(token)
    return cell.groups()


class _Database:
    def __init__(self, columns: Collection[bytes]) -> None:
        self._columns = columns
        self._names: dict[bytes, bytes] = {}  # `^ID` -> the name of a column, scope or table kind
        self._values: dict[bytes, bytes] = {}
        self._rows: dict[_Key, Row] = {}
        self.tables: dict[_Key, dict[_Key, Row]] = {}
        self.table_kinds: dict[_Key, bytes] = {}

    def apply_changes(self, tokens: Iterator[bytes]) -> None:
        for token in tokens:
            if token == b"<":
                self._read_dictionary(tokens)
            elif token == b"{":
                self._read_table(tokens)
            elif token == b"[":
                self._read_row(tokens, b"")
            else:
                raise ValueError(token)

    def _read_dictionary(self, tokens: Iterator[bytes]) -> None:
        entries, prefix = self._values, b""
        while (token := next(tokens)) != b">":
            if token != b"<":
                identifier, _, value = _split_cell(token)
                entries[prefix + identifier] = value
                continue
            while (token := next(tokens)) != b">":
                if token in (b"(a=c)", b"(atomScope=c)"):
                    entries, prefix = self._names, b"^"

    def _read_table(self, tokens: Iterator[bytes]) -> None:
        table, is_cleared = self._read_key(tokens, b"")
        rows, scope, is_removal = self.tables.setdefault(table, {}), table[0], False
        if is_cleared:
            rows.clear()
        while (token := next(tokens)) != b"}":
            if token == b"{":
                self._read_table_metadata(tokens, table)
            elif token == b"!":  # the new index of the previous row; order is irrelevant here
                next(tokens)
            elif token != b"-":
                is_row = token == b"["
                key = self._read_row(tokens, scope) if is_row else self._parse_key(token, scope)
                if is_removal:
                    rows.pop(key, None)
                else:
                    rows[key] = self._rows.setdefault(key, {})
            is_removal = token == b"-"

    def _read_table_metadata(self, tokens: Iterator[bytes], table: _Key) -> None:
        while (token := next(tokens)) != b"}":
            if token == b"[":
                self._read_row(tokens, table[0])
            elif token.startswith((b"(k^", b"(k=")):
                _, operator, kind = _split_cell(token.replace(b":c)", b")"))
                self.table_kinds[table] = self._names[b"^" + kind] if operator == b"^" else kind

    def _read_row(self, tokens: Iterator[bytes], scope: bytes) -> _Key:
        key, is_cleared = self._read_key(tokens, scope)
        row, is_removal = self._rows.setdefault(key, {}), False
        if is_cleared:
            row.clear()
        while (token := next(tokens)) != b"]":
            if token == b"[":  # the row's metadata
                while next(tokens) != b"]":
                    pass
            elif token != b"-":
                column, operator, value = _split_cell(token)
                if (column := self._names.get(column, column)) in self._columns:
                    value = self._values[value] if operator == b"^" else value
                    row[column] = b"" if is_removal else _ESCAPE.sub(_decode_escape, value)
            is_removal = token == b"-"
        return key

    def _read_key(self, tokens: Iterator[bytes], scope: bytes) -> tuple[_Key, bool]:
        """Return the key of a table or row, and whether a `-` discards its previous content."""
        is_cleared = (token := next(tokens)) == b"-"
        return self._parse_key(next(tokens) if is_cleared else token, scope), is_cleared

    def _parse_key(self, token: bytes, default_scope: bytes) -> _Key:
        identifier, _, scope = token.partition(b":")
        return self._names.get(scope, scope) or default_scope, int(identifier, 16)
