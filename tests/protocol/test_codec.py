import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sonant.protocol import Data, Event, Events, Gap, Item, ItemEnd, SonantError, Span, StreamEnd, codec

index, seconds, text = st.integers(0, 2**50), st.floats(0, allow_nan=False), st.text(max_size=8)
event = st.builds(Event, index, index, text, text, st.none() | st.floats(0, 1), st.booleans(), text)
message = st.one_of(
    st.builds(
        Item, text, index, seconds, st.none() | st.tuples(st.builds(Span, seconds, seconds)), st.booleans()
    ),
    st.builds(Data, index, st.builds(Events, st.lists(event, max_size=3).map(tuple), index)),
    st.builds(Gap, seconds, seconds),
    st.builds(ItemEnd, seconds, text, text),
    st.just(StreamEnd()),
)


@given(index, st.lists(message, max_size=4))
def test_messages_survive(seq, messages):
    assert codec.decode(codec.encode(seq, messages)) == (seq, messages)


@given(arrays.arrays(np.float32, arrays.array_shapes(max_dims=2, min_side=0)), st.sampled_from(["C", "F"]))
def test_arrays_survive_in_any_layout(block, order):
    for laid_out in (np.asarray(block, order=order), block.astype(">f4"), np.repeat(block, 2, axis=0)[::2]):
        _, (data,) = codec.decode(codec.encode(0, [Data(3, laid_out)]))
        np.testing.assert_array_equal(data.block, block, strict=True)


def test_numpy_scalars_are_sent_as_plain_numbers():
    sent = Data(np.int64(1), Events((Event(np.int64(2), np.int32(3), confidence=np.float32(0.5)),)))
    assert codec.decode(codec.encode(0, [sent]))[1] == [Data(1, Events((Event(2, 3, confidence=0.5),)))]


def test_the_wire_format_is_the_documented_one():
    assert msgpack.unpackb(codec.encode(7, [Data(4, np.array([[1.0, -2.0]], np.float32)), StreamEnd()])) == {
        "v": 1,
        "seq": 7,
        "messages": [
            {"type": "data", "start": 4, "block": {"shape": [1, 2], "data": b"\0\0\x80\x3f\0\0\0\xc0"}},
            {"type": "end"},
        ],
    }


PACKET = codec.encode(0, [Item("a"), Data(0, np.ones((2, 2), np.float32)), Data(0, Events((Event(0, 1),)))])


def test_a_truncated_packet_is_an_error():
    for length in range(len(PACKET)):
        with pytest.raises(SonantError, match="malformed"):
            codec.decode(PACKET[:length])


def test_any_damaged_byte_gives_messages_or_a_clear_error():
    refused = 0
    for place in range(len(PACKET)):
        for value in (0x00, 0x7F, 0x81, 0x91, 0xC0, 0xC4, 0xDD, 0xFF):
            try:
                codec.decode(PACKET[:place] + bytes([value]) + PACKET[place + 1 :])
            except SonantError:
                refused += 1
    assert refused > len(PACKET)


def test_another_version_is_refused():
    with pytest.raises(SonantError, match="version 2"):
        codec.decode(msgpack.packb({"v": 2}))


def test_an_oversized_packet_is_refused_at_both_ends():
    with pytest.raises(SonantError, match="limit"):
        codec.encode(0, [Data(0, np.zeros(codec.MAX_PACKET_BYTES // 4, np.float32))])
    with pytest.raises(SonantError, match="limit"):
        codec.decode(bytes(codec.MAX_PACKET_BYTES + 1))
