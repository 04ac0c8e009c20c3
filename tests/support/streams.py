"""Driving one node by hand."""

import numpy as np

from sonant.nodes.signal.frame import Frame
from sonant.protocol import AudioSpec, Events, Item


def joined(blocks):
    blocks = [block for block in blocks if block is not None]
    if isinstance(blocks[0], Events):
        return [event for block in blocks for event in block.events]
    return np.concatenate(blocks)


def through(audio, rate, *nodes, item=None):
    """Pass samples through a chain of one-input nodes. Returns the last one's spec and whole output."""
    spec, block = AudioSpec(rate), np.asarray(audio, np.float32)
    for node in nodes:
        spec = node.configure(spec)
        node.start(item or Item(source_rate=rate))
        block = joined([node.process(block), node.finish()])
    return spec, block


def frames_of(audio, rate, window_ms=25, hop_ms=10):
    return through(audio, rate, Frame(window_ms=window_ms, hop_ms=hop_ms))
