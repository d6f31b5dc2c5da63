"""Accepts connections and passes each to a protocol's handler, until SIGTERM or SIGINT."""

import asyncio
import gc
import resource
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, closing, suppress

from spamfilter.delivery.daemon.allocator import limit_retained_memory
from spamfilter.delivery.daemon.connection import Connection, LargeRequestLimits, Limits
from spamfilter.delivery.daemon.service import Service

type ConnectionHandler = Callable[[Connection, Service], Awaitable[None]]

_SHUTDOWN_TIMEOUT_SECONDS = 3  # for the requests in progress
_MIN_IDLE_SECONDS = 0.5  # a client that has had less time is never disconnected for another
_RESERVED_DESCRIPTORS = 192  # for databases, worker processes and the files of large requests


class Server:
    """Calls `handler` with `service` for each client, and enforces `limits` on its connection."""

    def __init__(self, handler: ConnectionHandler, service: Service, limits: Limits) -> None:
        self._handler = handler
        self._service = service
        self._limits = limits
        self._client_tasks: dict[Connection, asyncio.Task[None]] = {}
        self._max_connections = _raise_descriptor_limit(limits.max_connections)
        self._shared_limits = LargeRequestLimits()

    def serve_until_signal(self, listener_context: AbstractContextManager[socket.socket]) -> None:
        """Serve on the socket that `listener_context` yields, then close the service."""
        limit_retained_memory()
        with closing(self._service):
            asyncio.run(self._serve_clients(listener_context))

    async def _serve_clients(self, listener_context: AbstractContextManager[socket.socket]) -> None:
        stop_requested = asyncio.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signal_number, stop_requested.set)
        with listener_context as listener:
            listener.setblocking(False)
            await self._service.warm_up()
            gc.freeze()  # objects loaded so far are permanent, so collections can skip them
            name = listener.getsockname()
            address = name if isinstance(name, str) else f"{name[0]} port {name[1]}"
            self._service.log(f"Listening on {address}")
            accept_task = asyncio.create_task(self._accept_clients(listener))
            resume_task = asyncio.create_task(self._service.resume_fit())
            await stop_requested.wait()
            resume_task.cancel()
            accept_task.cancel()
            await asyncio.wait([accept_task])
        if self._client_tasks:
            await asyncio.wait(self._client_tasks.values(), timeout=_SHUTDOWN_TIMEOUT_SECONDS)

    async def _accept_clients(self, listener: socket.socket) -> None:
        while True:
            try:
                await self._accept_client(listener)
            except BlockingIOError:
                await _wait_until_readable(listener)
            except OSError as error:  # such as too many open files
                self._service.log(f"Cannot accept a connection: {error.strerror}.")
                await asyncio.sleep(0.1)

    async def _accept_client(self, listener: socket.socket) -> None:
        """Unlike loop.sock_accept, this drops no client that connects just as it is canceled."""
        while len(self._client_tasks) >= self._max_connections:
            await _wait_until_readable(listener)  # other clients wait in the listen backlog
            await self._free_connection()
        client_socket, _ = listener.accept()
        client_socket.setblocking(False)
        connection = Connection(client_socket, self._limits, self._shared_limits)
        self._client_tasks[connection] = asyncio.create_task(self._serve_client(connection))

    async def _free_connection(self) -> None:
        """If no connection is free, time out the client that has been idle longest, and wait."""
        if len(self._client_tasks) < self._max_connections:
            return
        latest_start = asyncio.get_running_loop().time() - _MIN_IDLE_SECONDS
        idle = (c for c in self._client_tasks if c.is_waiting and c.start_time < latest_start)
        if connection := next(idle, None):
            connection.expire()
        tasks = [self._client_tasks[connection]] if connection else self._client_tasks.values()
        await asyncio.wait(tasks, timeout=0.05, return_when=asyncio.FIRST_COMPLETED)

    async def _serve_client(self, connection: Connection) -> None:
        try:
            with closing(connection), suppress(OSError):  # the client disconnected or timed out
                await self._handler(connection, self._service)
                await connection.shut_down()
        finally:
            del self._client_tasks[connection]


async def _wait_until_readable(listener: socket.socket) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(listener.fileno())


def _raise_descriptor_limit(connection_count: int) -> int:
    """Allow `connection_count` sockets if possible. Return how many of them are allowed."""
    required = connection_count + _RESERVED_DESCRIPTORS
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = required if hard_limit == resource.RLIM_INFINITY else min(required, hard_limit)
    if soft_limit != resource.RLIM_INFINITY and soft_limit < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard_limit))
    return max(limit - _RESERVED_DESCRIPTORS, 2)
