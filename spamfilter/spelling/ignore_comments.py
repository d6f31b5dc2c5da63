"""Comments such as `# spell: ignore`, which suppress findings in a file of any syntax."""

import re
from bisect import bisect_right

from spamfilter.spelling.findings import Finding
from spamfilter.spelling.normalization import normalize_word
from spamfilter.spelling.tokenizer import WORD

_COMMENT = re.compile(
    r"(?:[#%;*]|//|--|\.\.) ?(?:code)?spell: ?"
    r"(ignore-file|ignore-next-line|ignore|off|on|words)\b(.*)"
)


class IgnoreComments:
    def __init__(self, text: str) -> None:
        """Find the comments in `text`, whose lines end in LF."""
        self._lines: set[int] = set()
        self._words: set[str] = set()
        self._toggle_lines: list[int] = []  # checking is off after an odd number of these
        self._ignores_file = False
        lines = text.split("\n") if "spell:" in text else []
        for number, line in enumerate(lines, 1):
            if not (match := _COMMENT.search(line)):
                continue
            command, is_off = match[1], len(self._toggle_lines) % 2
            self._lines.add(number)
            self._ignores_file |= command == "ignore-file"
            if command == "ignore-next-line":  # some syntaxes need a blank line after a comment
                self._lines.add(number + 1 + ("".join(lines[number : number + 1]).strip() == ""))
            elif command == "words":
                self._words.update(map(normalize_word, WORD.findall(match[2])))
            elif command == ("on" if is_off else "off"):
                self._toggle_lines.append(number)

    def suppresses(self, finding: Finding) -> bool:
        return bool(self._lines) and (
            self._ignores_file
            or finding.line in self._lines
            or bisect_right(self._toggle_lines, finding.line) % 2 == 1
            or normalize_word(finding.word).removesuffix("'s") in self._words
        )
