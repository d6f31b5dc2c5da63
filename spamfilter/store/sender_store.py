"""The tables of sent messages and sender rules, and the address book that is compiled from them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping

from sqlite_utils import Database

from spamfilter.senders.address_book import AddressBook, SentMessage
from spamfilter.store.model_serialization import serialize_address_book

_SENT_COLUMNS = ", ".join(SentMessage._fields)


class SenderStore:
    """A part of a `TrainingDatabase`, whose `write_state` stores a named value."""

    def __init__(self, database: Database, write_state: Callable[[str, bytes], None]) -> None:
        self._database, self._write_state = database, write_state

    def add_sent_messages(self, messages: Iterable[SentMessage], is_undoable: bool = True) -> None:
        """Store the new `messages` in the latest run if `is_undoable`, and else in the first."""
        cursor = self._database.conn.executemany(
            f"insert or ignore into sent_messages ({_SENT_COLUMNS}, run)"
            f" values (?, ?, ?, ?, (select {'max' if is_undoable else 'min'}(id) from runs))",
            messages,
        )
        if cursor.rowcount > 0:
            self.compile_address_book()

    def delete_sent_messages(self, digests: Iterable[bytes]) -> None:
        statement = "delete from sent_messages where digest = ?"
        if self._database.conn.executemany(statement, zip(digests)).rowcount > 0:
            self.compile_address_book()

    def read_sent_messages(self, include_undone: bool = False) -> Iterator[SentMessage]:
        query = f"select {_SENT_COLUMNS} from sent_messages order by rowid"
        yield from map(SentMessage._make, self._database.execute(query))
        query = "select digest, content from undone_rows where table_name = 'sent_messages'"
        for digest, content in self._database.execute(query) if include_undone else ():
            row = json.loads(content) | {"digest": digest}
            yield SentMessage._make(row[name] for name in SentMessage._fields)

    def read_sent_runs(self) -> dict[bytes, int | None]:
        """Return the ID of the run that each sent message belongs to, by digest."""
        return dict(self._database.execute("select digest, run from sent_messages"))

    def read_rules(self) -> dict[str, str]:
        """Return the action of each pattern, sorted by action and pattern."""
        query = "select pattern, action from sender_rules order by action, pattern"
        return dict(self._database.execute(query))

    def write_rules(self, rules: Mapping[str, str]) -> None:
        """Replace all rules with `rules`, which maps a pattern to its action."""
        if rules != self.read_rules():
            self._database.execute("delete from sender_rules")
            self._database.conn.executemany("insert into sender_rules values (?, ?)", rules.items())
            self.compile_address_book()

    def compile_address_book(self) -> None:
        """Store the hashes that classification reads in place of the tables."""
        address_book = AddressBook.build(self.read_sent_messages(), self.read_rules())
        content = serialize_address_book(address_book) if len(address_book.hashes) else b""
        self._write_state("address_book", content)
