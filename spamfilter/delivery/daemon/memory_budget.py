"""Bounds the total size of the large messages that the daemon holds in memory."""

import asyncio


class MemoryBudget:
    """Grants reservations in order, while they sum to at most `capacity` bytes or there is one."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._reserved_bytes = capacity, 0
        self._queue, self._released = asyncio.Lock(), asyncio.Event()

    async def reserve(self, byte_count: int) -> None:
        async with self._queue:
            while self._reserved_bytes and self._reserved_bytes + byte_count > self._capacity:
                self._released.clear()
                await self._released.wait()
            self._reserved_bytes += byte_count

    def release(self, byte_count: int) -> None:
        self._reserved_bytes -= byte_count
        self._released.set()
