"""The open pages. Each has its own short queue, so a slow one misses updates and holds up nothing."""

import asyncio
import socket
from contextlib import suppress

from aiohttp import web

MAX_PAGES = 16
BACKLOG = 25
"""Updates that may wait for one page. Past this the oldest is dropped."""

_SEND_BUFFER_BYTES = 64 * 1024
_FAREWELL_S = 5.0
"""How long the end of a run waits for a page that has stopped reading."""


class Audience:
    def __init__(self, greeting: bytes) -> None:
        self._greeting = greeting
        self._queues: dict[asyncio.Task[None], asyncio.Queue[bytes]] = {}
        self._dismissed = False

    def tell(self, message: bytes) -> None:
        """Queue a message for every page."""
        for queue in self._queues.values():
            if queue.full():
                queue.get_nowait()
            queue.put_nowait(message)

    async def admit(self, request: web.Request) -> web.WebSocketResponse:
        if self._dismissed:
            raise web.HTTPServiceUnavailable(text="The run has ended.")
        if len(self._queues) >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"{MAX_PAGES} pages are open already. Close one.")
        if connection := request.get_extra_info("socket"):
            # The system would otherwise keep minutes of stale updates for a page that has stalled.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        page = web.WebSocketResponse(compress=False, max_msg_size=1024)
        await page.prepare(request)
        queue: asyncio.Queue[bytes] = asyncio.Queue(BACKLOG)
        sending = asyncio.create_task(self._send(page, queue))
        self._queues[sending] = queue
        try:
            # The page has nothing to say, but reading is what notices that it has gone.
            async for _ in page:
                pass
        finally:
            del self._queues[sending]
            sending.cancel()
        return page

    async def dismiss(self, farewell: bytes) -> None:
        """Say a last message, and wait for the pages to hang up on reading it.

        A browser discards what a busy page has yet to read if the server is the one to close.
        """
        self._dismissed = True
        self.tell(farewell)
        if self._queues:
            await asyncio.wait(self._queues, timeout=_FAREWELL_S)

    async def _send(self, page: web.WebSocketResponse, queue: asyncio.Queue[bytes]) -> None:
        with suppress(ConnectionError):
            await page.send_str(self._greeting.decode())
            while True:
                await page.send_str((await queue.get()).decode())
