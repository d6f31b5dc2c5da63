"""Parses and formats the Bayesian Interchange Format (BIF)."""

import json
import re
from itertools import product
from math import prod

import numpy as np

from spamfilter.models.probability import FloatArray
from spamfilter.networks.errors import (
    NetworkError,
    ProbabilityTableError,
    TooLargeError,
    find_index,
)
from spamfilter.networks.network import BayesianNetwork, Variable
from spamfilter.text import quote_value, quote_values

MAX_CELLS = 2**24  # over all tables; a `default` row could otherwise allocate any amount
_MAX_PARENTS = 30
# A comment starts only between tokens, so `a//b` is a valid state name.
_SEPARATOR = r"(?:\s+|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))*+"
_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(rf'{_SEPARATOR}({_QUOTED}|[{{}}()|,;"]|[^\s{{}}()|,;]+|)')
_PROPERTY = re.compile(rf"(?:{_QUOTED}|[^;])*+;")
_PUNCTUATION = frozenset('{}()|,;"')
_PLAIN_NAME = re.compile(r'(?!//|/\*)[^\s{}()|,;"]+')
_DISCRETE_TYPE = re.compile(r"discrete\[([0-9]{1,9})\]")


def parse_bif(text: str) -> BayesianNetwork:
    """Return the network that `text` defines. Syntax errors report their line number."""
    parser = _Parser(text)
    try:
        variables = parser.parse_variables()
    except NetworkError as error:
        line_number = text.count("\n", 0, parser.offset) + 1
        raise type(error)(f"Line {line_number}: {error}") from None
    for name in (name for name in parser.states if name not in variables):
        raise ProbabilityTableError(f"{quote_value(name)} has no table of probabilities.")
    return BayesianNetwork(variables[name] for name in parser.states)


def format_bif(network: BayesianNetwork) -> str:
    """Return BIF text that parses back to `network` with bit-identical probabilities."""
    lines = ["network unknown {", "}"]
    quoted_states = {name: list(map(_quote, states)) for name, states in network.states.items()}
    for name, states in quoted_states.items():
        declaration = f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};"
        lines += [f"variable {_quote(name)} {{", declaration, "}"]
    for variable, table in zip(network.variables, network.indexed.tables, strict=True):
        parents = variable.parents
        condition = f" | {', '.join(map(_quote, parents))}" if parents else ""
        lines.append(f"probability ( {_quote(variable.name)}{condition} ) {{")
        rows = table.reshape(-1, table.shape[-1]).tolist()
        for labels, row in zip(product(*(quoted_states[p] for p in parents)), rows, strict=True):
            prefix = f"({', '.join(labels)})" if parents else "table"
            lines.append(f"  {prefix} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self.offset = text, 0
        self.states: dict[str, list[str]] = {}

    def parse_variables(self) -> dict[str, Variable]:
        """Parse tables in a second pass, since a table may precede its variables' declarations."""
        blocks: dict[str, tuple[list[str], int]] = {}  # the parents and the offset of each table
        while self._match_token()[1]:
            keyword = self._expect("network", "variable", "probability")
            if keyword == "variable":
                if (name := " ".join(self._read_names("{"))) in self.states:
                    raise NetworkError(f"{quote_value(name)} is declared twice.")
                self.states[name] = self._parse_states(quote_value(name))
            elif keyword == "probability":
                name, *parents = self._parse_family()
                if name in blocks:
                    raise NetworkError(f"{quote_value(name)} has two tables.")
                blocks[name] = parents, self.offset
                self._skip_block()
            else:
                self._read_names("{")
                self._skip_block()
        variables, cell_count = {}, 0
        for name, (parents, self.offset) in blocks.items():
            for undeclared in (member for member in (name, *parents) if member not in self.states):
                find_index(undeclared, list(self.states))  # raises, and suggests a declared name
            cell_count += prod(len(self.states[member]) for member in (name, *parents))
            if cell_count > MAX_CELLS or len(parents) > _MAX_PARENTS:
                raise TooLargeError(
                    f"The table of {quote_value(name)} exceeds the limits of {_MAX_PARENTS} "
                    f"parents and {MAX_CELLS:,} probabilities in total."
                )
            table = self._parse_table(name, parents)
            variables[name] = Variable(name, self.states[name], table, parents)
        return variables

    def _parse_states(self, subject: str) -> list[str]:
        states: list[str] = []
        while (keyword := self._expect("type", "property", "}", ";")) != "}":
            if keyword == "property":
                self._skip_property()
            elif keyword == "type":
                if not (match := _DISCRETE_TYPE.fullmatch("".join(self._read_names("{")))):
                    raise NetworkError(f"{subject} must be of `type discrete [ N ]`.")
                if len(states := self._read_names("}", size := int(match[1]))) != size:
                    raise NetworkError(f"{subject} declares {size} states and lists {len(states)}.")
        if len(set(states)) < len(states) or not states:
            raise NetworkError(f"{subject} needs one or more states, without duplicates.")
        return states

    def _parse_family(self) -> list[str]:
        """Parse `( child | a, b ) {`, or the older syntax `( child a b ) {`."""
        self._expect("(")
        family = []
        for words in self._read_phrases(")"):
            family += [name] if (name := " ".join(words)) in self.states else words
        self._expect("{")
        if not family:
            raise NetworkError("A table names no variable.")
        return family

    def _parse_table(self, name: str, parents: list[str]) -> FloatArray:
        axes = [self.states[parent] for parent in parents]
        shape = [*map(len, axes), len(self.states[name])]
        table, is_set, default_row = np.zeros(shape), np.zeros(shape[:-1], bool), None
        subject = f"The table of {quote_value(name)}"
        nouns = [f"state of {quote_value(parent)}" for parent in parents]
        while (keyword := self._expect("(", "table", "default", "property", "}")) != "}":
            if keyword == "property":
                self._skip_property()
            elif keyword == "default":
                default_row = self._read_numbers(shape[-1], subject)
            elif keyword == "table":  # the child's state varies slowest
                numbers = self._read_numbers(table.size, subject)
                table, is_set[...] = np.reshape(numbers, (shape[-1], -1)).T.reshape(shape), True
            else:
                if len(labels := self._read_names(")", len(parents))) != len(parents):
                    raise ProbabilityTableError(f"{subject} needs one state for each parent here.")
                if is_set[row := tuple(map(find_index, labels, axes, nouns, strict=True))]:
                    raise ProbabilityTableError(f"{subject} has ({quote_values(labels)}) twice.")
                table[row], is_set[row] = self._read_numbers(shape[-1], subject), True
        if default_row is not None:
            table[~is_set] = default_row
        elif not is_set.all():
            indices = np.unravel_index(is_set.argmin(), is_set.shape)
            labels = [axis[state] for axis, state in zip(axes, indices, strict=True)]
            raise ProbabilityTableError(f"{subject} lacks the row ({quote_values(labels)}).")
        return table

    def _expect(self, *choices: str) -> str:
        if (token := self._read_token()).lower() not in choices:
            raise _make_syntax_error(token, " or ".join(f"`{choice}`" for choice in choices))
        return token.lower()

    def _read_phrases(self, terminator: str) -> list[list[str]]:
        """Consume tokens through `terminator`; return the words, grouped by commas and bars."""
        phrases: list[list[str]] = [[]]
        while (token := self._read_token()) != terminator:
            if token in (",", "|"):
                phrases.append([])
            elif not token or token in _PUNCTUATION:
                raise _make_syntax_error(token, f"`{terminator}`")
            else:
                phrases[-1].append(_unquote(token))
        return [words for words in phrases if words]

    def _read_names(self, terminator: str, count: int | None = None) -> list[str]:
        """Dialects differ, so spaces separate names unless commas alone yield `count` of them."""
        if len(phrases := self._read_phrases(terminator)) == count:
            return [" ".join(words) for words in phrases]
        return [word for words in phrases for word in words]

    def _read_numbers(self, count: int, subject: str) -> list[float]:
        numbers = []
        for word in self._read_names(";"):
            try:
                numbers.append(float(word))
            except ValueError:
                raise _make_syntax_error(word, "a probability") from None
        if len(numbers) != count:
            raise ProbabilityTableError(f"{subject} needs {count} numbers; got {len(numbers)}.")
        return numbers

    def _skip_property(self) -> None:
        if not (match := _PROPERTY.match(self._text, self.offset)):  # free text up to a semicolon
            raise _make_syntax_error("", "`;`")
        self.offset = match.end()

    def _skip_block(self) -> None:
        previous = ";"
        while (token := self._read_token()) != "}":
            if not token:
                raise _make_syntax_error(token, "`}`")
            if token.lower() == "property" and previous == ";":
                self._skip_property()
            else:
                previous = token

    def _read_token(self) -> str:
        self.offset = (match := self._match_token()).end()
        return match[1]

    def _match_token(self) -> re.Match[str]:
        match = _TOKEN.match(self._text, self.offset)
        assert match  # at the end of the text, it matches the empty token
        return match


def _quote(name: str) -> str:
    is_plain = name.isprintable() and _PLAIN_NAME.fullmatch(name)
    return name if is_plain else json.dumps(name, ensure_ascii=not name.isprintable())


def _unquote(token: str) -> str:
    if not token.startswith('"'):
        return token
    try:
        name: str = json.loads(token)
        name.encode()  # an escape sequence can produce a lone surrogate
    except ValueError:  # other programs write backslashes literally
        return token[1:-1]
    return name


def _make_syntax_error(token: str, expected: str) -> NetworkError:
    actual = quote_value(token) if token else "the end of the file"
    return NetworkError(f"BIF needs {expected} here, not {actual}.")
