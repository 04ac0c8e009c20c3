"""Nodes that misbehave on purpose."""

import time

import numpy as np

from sonant.protocol import AudioSpec, Node, TrackSpec, node


@node("test-hoard")
class Hoard(Node):
    """Give nothing until the item ends."""

    def configure(self, track: TrackSpec) -> TrackSpec:
        self._empty = track.empty()
        return track.track(*(f"late_{column}" for column in track.columns))

    def start(self, item):
        self._blocks = [self._empty]

    def process(self, block):
        self._blocks.append(block)
        return self._empty

    def finish(self):
        return np.concatenate(self._blocks)


@node("test-level")
class Level(Node):
    """Every 160th sample, slowly, or with a fault at one recording."""

    delay_s: float = 0
    fail_at: str = ""

    def configure(self, audio: AudioSpec) -> TrackSpec:
        return TrackSpec(audio.rate, 160, ("level",))

    def start(self, item):
        self._seen = 0
        if self.fail_at and self.fail_at in item.name:
            raise ZeroDivisionError("on purpose")

    def process(self, block):
        time.sleep(self.delay_s)
        first, self._seen = -self._seen % 160, self._seen + len(block)
        return block[first::160, None]
