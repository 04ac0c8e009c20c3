"""The asyncio actor that wraps any node."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field

from sonant.graphs import Step
from sonant.protocol import StreamEnd
from sonant.runtime.edges import Packet, Receiver, Sender
from sonant.runtime.pipeline import sealed
from sonant.runtime.stage import NodeError, Stage


@dataclass
class Actor:
    step: Step
    inputs: list[Receiver] = field(default_factory=list)
    outputs: list[Sender] = field(default_factory=list)
    observers: list[Callable[[Packet], None]] = field(default_factory=list)
    """Shown each packet that the node gives: its tap, and for the log its delivery."""
    source: Generator[Packet, None, None] | None = None
    busy_since: float | None = None
    """When the node was called, if it has not returned yet."""

    async def run(self) -> None:
        """Work until the stream ends."""
        async for packet in self._sent():
            for observe in self.observers:
                observe(packet)
            # A ready socket never yields, which would starve the other actors.
            await asyncio.sleep(0)

    async def _sent(self) -> AsyncIterator[Packet]:
        try:
            async for packet in _in_thread(self.source) if self.source else self._processed():
                for output in self.outputs:
                    await output.put(packet)
                yield packet
        except Exception as error:
            raise NodeError.of(self.step.name, error) from error

    async def _processed(self) -> AsyncIterator[Packet]:
        stage = Stage(self.step)
        # Every input is always being read, so a branch that lags can never block one that it needs.
        reading = {asyncio.ensure_future(each.get()): port for port, each in enumerate(self.inputs)}
        try:
            while not stage.ended:
                arrived, _ = await asyncio.wait(reading, return_when=asyncio.FIRST_COMPLETED)
                for read in arrived:
                    port, packet = reading.pop(read), read.result()
                    stage.push(port, packet)
                    if not isinstance(packet[-1], StreamEnd):
                        reading[asyncio.ensure_future(self.inputs[port].get())] = port
                self.busy_since = time.monotonic()
                output = stage.advance()
                self.busy_since = None
                if output:
                    yield output
        finally:
            for read in reading:
                read.cancel()


async def _in_thread(packets: Generator[Packet, None, None]) -> AsyncIterator[Packet]:
    """A source blocks on its device, disk or clock, so it runs on a thread that cannot hold up an exit."""
    loop = asyncio.get_running_loop()
    ready: asyncio.Queue[Packet | Exception] = asyncio.Queue()
    room = threading.Semaphore(1)

    def produce() -> None:
        try:
            with closing(packets):
                for packet in packets:
                    loop.call_soon_threadsafe(ready.put_nowait, sealed(packet))
                    room.acquire()
        except Exception as error:
            if not loop.is_closed():
                loop.call_soon_threadsafe(ready.put_nowait, error)

    threading.Thread(target=produce, daemon=True).start()
    while True:
        if isinstance(packet := await ready.get(), Exception):
            raise packet
        yield packet
        room.release()
        if isinstance(packet[-1], StreamEnd):
            return
