"""Buffered I/O on a client's socket, within the server's limits."""

import asyncio
import io
import socket
from collections.abc import Awaitable
from contextlib import ExitStack
from typing import NamedTuple

from spamfilter.delivery.daemon.memory_budget import MemoryBudget
from spamfilter.fileio.spool import open_spool

_CHUNK_BYTES = 2**16
SMALL_MESSAGE_BYTES = 2**18
_MAX_LARGE_REQUESTS = 128  # this bounds the temporary files, so that connections can be many
_BUDGET_BYTES = 2**24


class Limits(NamedTuple):
    max_message_bytes: int
    max_connections: int
    timeout_seconds: float  # counted from the accept, and again from each send


class LargeRequestLimits:
    """What all connections share. Labels have their own budget, since a lock can delay them."""

    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(_MAX_LARGE_REQUESTS)
        self.verdict_budget = MemoryBudget(_BUDGET_BYTES)
        self.training_budget = MemoryBudget(_BUDGET_BYTES)


class Connection:
    """Reads and writes `client_socket`, and raises TimeoutError after the timeout in `limits`.

    It uses the socket directly: opening asyncio streams takes longer than a classification. A
    large message is in a temporary file while it is received or sent, so that a slow client holds
    no memory.
    """

    def __init__(
        self, client_socket: socket.socket, limits: Limits, shared_limits: LargeRequestLimits
    ) -> None:
        self.limits = limits
        self.buffer = bytearray()  # received but not yet read
        self._socket = client_socket
        self._loop = asyncio.get_running_loop()
        self.is_training = False  # a protocol sets it before it reads a message to learn
        self._shared_limits, self._has_slot = shared_limits, False
        self._reservation = ExitStack()
        self.start_time = self._loop.time()  # of the timeout
        self._timeout: asyncio.Timeout | None = None  # while it waits for the client

    @property
    def is_waiting(self) -> bool:
        return self._timeout is not None and not self._timeout.expired()

    def expire(self) -> None:
        """Make the current wait for the client, and every later one, raise TimeoutError now."""
        self.limits = self.limits._replace(timeout_seconds=0)
        if self._timeout:
            self._timeout.reschedule(self._loop.time())

    def close(self) -> None:
        self._socket.close()
        self._reservation.close()
        if self._has_slot:
            self._shared_limits.slots.release()

    async def reserve_memory(self, byte_count: int) -> None:
        """Wait until the request may hold `byte_count` bytes in all, up to its reply."""
        self._reservation.close()
        shared = self._shared_limits
        budget = shared.training_budget if self.is_training else shared.verdict_budget
        await budget.reserve(byte_count)
        self._reservation.callback(budget.release, byte_count)

    async def receive_chunk(self) -> bool:
        """Append the next bytes to `buffer`. Return False at EOF."""
        if len(self.buffer) >= SMALL_MESSAGE_BYTES:
            await self._acquire_slot()
        try:
            chunk = self._socket.recv(_CHUNK_BYTES)
        except BlockingIOError:
            chunk = await self._wait_for(self._loop.sock_recv(self._socket, _CHUNK_BYTES))
        if len(chunk) == _CHUNK_BYTES:  # a fast sender would otherwise starve the loop
            await self._wait_for(asyncio.sleep(0))
        self.buffer += chunk
        return bool(chunk)

    async def read_bytes(self, count: int) -> bytes:
        """Return the next `count` bytes, or fewer at EOF."""
        while len(self.buffer) < min(count, SMALL_MESSAGE_BYTES) and await self.receive_chunk():
            pass
        if min(count, len(self.buffer)) < SMALL_MESSAGE_BYTES:
            return self._pop_bytes(count)
        await self._acquire_slot()
        with open_spool() as spool:
            while spool.tell() < count and (self.buffer or await self.receive_chunk()):
                spool.write(self._pop_bytes(count - spool.tell()))
            await self.reserve_memory(size := spool.tell())
            spool.seek(0)
            return spool.read(size)

    async def read_line(self, max_bytes: int) -> bytes | None:
        """Return the next line without its ending, or None if none ends within `max_bytes`."""
        while (index := self.buffer.find(b"\n", 0, max_bytes)) < 0:
            if len(self.buffer) >= max_bytes or not await self.receive_chunk():
                return None
        return (await self.read_bytes(index + 1))[:-1].removesuffix(b"\r")

    async def send_reply(self, reply: bytes) -> None:
        """Restart the timeout and send `reply`, to which the caller should keep no reference."""
        self.start_time = self._loop.time()
        with open_spool() if len(reply) > SMALL_MESSAGE_BYTES else io.BytesIO() as spool:
            spool.write(reply)
            del reply
            self._reservation.close()
            spool.seek(0)
            while chunk := spool.read(SMALL_MESSAGE_BYTES):
                await self._wait_for(self._loop.sock_sendall(self._socket, chunk))

    async def shut_down(self) -> None:
        """Send EOF and drain the input: closing with unread input could discard the reply."""
        self._socket.shutdown(socket.SHUT_WR)
        while await self.receive_chunk():
            self.buffer.clear()

    def _pop_bytes(self, count: int) -> bytes:
        content = bytes(self.buffer[:count])
        del self.buffer[:count]
        return content

    async def _acquire_slot(self) -> None:
        if not self._has_slot:
            self._has_slot = await self._wait_for(self._shared_limits.slots.acquire())

    async def _wait_for[T](self, operation: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout_at(self.start_time + self.limits.timeout_seconds) as timeout:
                self._timeout = timeout
                return await operation
        finally:
            self._timeout = None
