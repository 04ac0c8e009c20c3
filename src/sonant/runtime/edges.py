"""The two ends of an edge. Both kinds make a sender wait for a slow receiver, and neither drops."""

import asyncio
from typing import Protocol

import zmq
import zmq.asyncio

from sonant.protocol import Message, SonantError, codec
from sonant.runtime.sockets import Network

Packet = list[Message]

_QUEUE_PACKETS = 4


class Sender(Protocol):
    async def put(self, packet: Packet, /) -> None: ...


class Receiver(Protocol):
    async def get(self) -> Packet: ...


def local_edge() -> asyncio.Queue[Packet]:
    """Both ends, for two nodes that share a process."""
    return asyncio.Queue(1)


class SocketSender:
    def __init__(self, network: Network, address: str) -> None:
        self._socket = zmq.asyncio.Context.instance().socket(zmq.PUSH)
        self._socket.sndhwm = _QUEUE_PACKETS
        network.connect(self._socket, address)
        self._seq = 0

    async def put(self, packet: Packet, /) -> None:
        await self._socket.send(codec.encode(self._seq, packet), copy=False)
        self._seq += 1


class SocketReceiver:
    def __init__(self, network: Network, name: str) -> None:
        self._socket = zmq.asyncio.Context.instance().socket(zmq.PULL)
        self._socket.rcvhwm = _QUEUE_PACKETS
        self.address = network.bind(self._socket, name)
        self._seq = 0

    async def get(self) -> Packet:
        seq, packet = codec.decode(await self._socket.recv())
        if seq != self._seq:
            raise SonantError(f"packet {self._seq} of an input was lost: {seq} came in its place.")
        self._seq += 1
        return packet
