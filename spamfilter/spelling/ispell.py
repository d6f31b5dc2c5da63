"""The `ispell -a` pipe protocol, which editors use to call a spelling checker."""

from spamfilter.errors import SpamfilterError
from spamfilter.progress import Warn
from spamfilter.spelling.hypotheses import MAX_ALTERNATIVES
from spamfilter.spelling.personal import append_words
from spamfilter.spelling.speller import Speller
from spamfilter.spelling.tokenizer import WORD, tokenize_prose

_IGNORED_COMMANDS = ("+", "-", "~", "$$")  # input formats and options, which have no effect here


class IspellSession:
    """Answers an editor's requests with `speller`, and reports failed saves to `warn`."""

    def __init__(self, speller: Speller, warn: Warn) -> None:
        self._speller = speller
        self._warn = warn
        self._is_terse = False
        self._unsaved_words: list[str] = []

    def handle_line(self, line: str) -> str:
        """Return the response to `line`. It is empty if `line` is a command and not text."""
        command, argument = line[:1], line[1:].strip()
        if command in ("*", "&", "@"):
            words = WORD.findall(argument.lower() if command == "&" else argument)
            self._speller.accept(*words)
            self._unsaved_words += filter(str.isprintable, words if command != "@" else ())
        elif command == "#":
            try:
                append_words(self._speller.word_list, self._unsaved_words)
                self._unsaved_words = []
            except (SpamfilterError, OSError) as error:  # the editor's session must continue
                self._warn(f"The words were not saved: {error}")
        elif command in ("!", "%"):
            self._is_terse = command == "!"
        elif not line.startswith(_IGNORED_COMMANDS):
            # Offsets count the ^ that marks a line as text.
            return self._check_text(f" {line[1:]}" if command == "^" else line)
        return ""

    def _check_text(self, text: str) -> str:
        """Return a response line for each word of `text`, followed by an empty line."""
        responses = {} if self._is_terse else dict.fromkeys(tokenize_prose(text).offsets, "*\n")
        for finding in self._speller.check(text, MAX_ALTERNATIVES, words_only=True):
            word, offset = finding.word, finding.offset
            if others := [other.word for other in finding.suggestions if other.word != word]:
                responses[offset] = f"& {word} {len(others)} {offset}: {', '.join(others)}\n"
            else:
                responses[offset] = f"# {word} {offset}\n"
        return "".join(responses.values()) + "\n"
