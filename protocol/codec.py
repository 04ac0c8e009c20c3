"""Messages as msgpack. docs/protocol.md describes the format for other languages."""

import math
from collections.abc import Sequence
from typing import Any

import msgpack
import msgspec
import numpy as np

from sonant.protocol.errors import SonantError
from sonant.protocol.messages import Data, Events, Message

VERSION = 1
MAX_PACKET_BYTES = 64 * 2**20

_FLOAT32 = np.dtype("<f4")


class _Packet(msgspec.Struct):
    seq: int
    messages: list[Message]


class _Samples(msgspec.Struct):
    shape: tuple[int, ...]
    data: bytes


def encode(seq: int, messages: Sequence[Message], **extra: Any) -> bytes:
    """One packet: the `seq`th on its edge, holding any number of messages."""
    plain = [_plain(message) for message in messages]
    packet: bytes = msgpack.packb({"v": VERSION, "seq": seq, "messages": plain, **extra})
    if len(packet) > MAX_PACKET_BYTES:
        raise SonantError(
            f"a packet of {len(packet) >> 20} MiB is over the limit of {MAX_PACKET_BYTES >> 20} MiB. "
            "Use shorter windows, a longer hop or fewer columns."
        )
    return packet


def decode(packet: bytes) -> tuple[int, list[Message]]:
    """A packet's sequence number and messages. Arrays are read-only."""
    if len(packet) > MAX_PACKET_BYTES:
        raise SonantError(f"a packet is over the limit of {MAX_PACKET_BYTES >> 20} MiB.")
    try:
        plain = msgpack.unpackb(packet)
        if plain["v"] != VERSION:
            raise SonantError(f"a packet has protocol version {plain['v']!r}; this Sonant speaks {VERSION}.")
        parsed = msgspec.convert(plain, _Packet)
        return parsed.seq, [_with_block(each) if isinstance(each, Data) else each for each in parsed.messages]
    except (ValueError, TypeError, KeyError, IndexError, msgspec.ValidationError) as error:
        raise SonantError(f"a packet is malformed: {error}") from error


def _plain(message: Message) -> Any:
    if isinstance(message, Data) and isinstance(message.block, np.ndarray):
        data = np.ascontiguousarray(message.block, _FLOAT32).reshape(-1).data
        block = {"shape": message.block.shape, "data": data}
        clipping = {"clipped": message.clipped} if message.clipped else {}
        return {"type": "data", "start": message.start, "block": block, **clipping}
    return msgspec.to_builtins(message, enc_hook=_plain_number)


def _plain_number(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError


def _with_block(data: Data) -> Data:
    if "events" in data.block:
        return Data(data.start, msgspec.convert(data.block, Events))
    samples = msgspec.convert(data.block, _Samples)
    if min(samples.shape) < 0 or math.prod(samples.shape) * _FLOAT32.itemsize != len(samples.data):
        raise ValueError(f"{len(samples.data)} bytes do not fill the shape {samples.shape}")
    return Data(data.start, np.frombuffer(samples.data, _FLOAT32).reshape(samples.shape), data.clipped)
