"""Turns a microphone, files or an array into the messages of a graph's source."""

import itertools
import math
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np

from sonant.nodes.sinks.tape import Tape, open_tape
from sonant.nodes.sources.files import AudioFile, Clip, check_rate, repair
from sonant.nodes.sources.microphone import BLOCK_S, Microphone
from sonant.nodes.sources.resampling import Resampler
from sonant.protocol import Array, Data, Gap, Item, ItemEnd, Message, Needs, Node, SonantError, StreamEnd

BLOCK_SAMPLES = 2**16
"""Sound in one packet of a file: enough to hide the cost of a hop, little enough to stay in cache."""

_REALTIME_BLOCK_S = 0.01
_MAX_BUNDLE = 256

Sound = Iterable[tuple[int, Array]]
"""Blocks at the recording's own rate, each with the count of samples lost before it."""


class Feed(msgspec.Struct, frozen=True):
    """What a run listens to."""

    clips: tuple[tuple[int, Clip], ...] = ()
    """Each with its place in the corpus."""
    microphone: bool = False
    device: str | None = None
    realtime: bool = False
    duration: float = math.inf
    """Stop after this many seconds of sound in all."""
    save_audio: str | None = None
    needs: Needs = Needs()
    block_s: float = BLOCK_S
    """Live sound in one packet."""

    @property
    def live(self) -> bool:
        return self.microphone or self.realtime


def check_needs(needs: Needs, item: Item, seconds: float) -> None:
    """Refuse a recording that the graph cannot serve."""
    for each in sorted([needs, *needs.lesser], key=lambda each: each.rate):
        if item.source_rate < each.rate:
            raise SonantError(f"it is sampled at {item.source_rate} Hz, but {each.why}")
    longest = max((min(span.end, seconds) - span.start for span in item.spans or ()), default=0)
    if needs.span_s and longest > needs.span_s:
        raise SonantError(
            f"a stretch of {longest:.0f} s is over the limit of {needs.span_s:g} s for one decision. "
            "Give a shorter start and end, or pass the file as plain audio."
        )


class Player:
    """Plays a feed at a graph's rate. Setting `stop` ends the current item and then the stream."""

    def __init__(self, source: Node, feed: Feed, stop: threading.Event | None = None) -> None:
        self._source, self._feed = source, feed
        self._stop = stop or threading.Event()
        self._rate: int = source.configure().rate
        self._channel: int = getattr(source, "channel", 0)
        self._left_s = feed.duration

    def packets(self) -> Generator[list[Message], None, None]:
        """The whole stream. Short files share a packet; live sound never waits for one to fill."""
        if self._feed.microphone:
            messages = self._microphone()
        elif hasattr(self._source, "sound"):
            messages = self.array(
                self._source.sound(), self._rate, Item(self._source.type_name, source_rate=self._rate)
            )
        else:
            messages = self._clips()
        bundle: list[Message] = []
        samples = 0
        for message in messages:
            bundle.append(message)
            samples += len(message.block) if isinstance(message, Data) else 0
            if self._feed.live or 2 * samples >= BLOCK_SAMPLES or len(bundle) >= _MAX_BUNDLE:
                yield bundle
                bundle, samples = [], 0
        yield [*bundle, StreamEnd()]

    def array(self, samples: Array, rate: int, item: Item) -> Iterator[Message]:
        """One item from samples in memory."""
        check_rate(rate)
        check_needs(self._feed.needs, item, len(samples) / rate)
        size = self._block_size(rate := int(rate))
        blocks = (np.array(samples[at : at + size], np.float32) for at in range(0, len(samples), size))
        yield msgspec.structs.replace(item, live=item.live or self._feed.live)
        yield from self._play(item, rate, self._paced(blocks, rate), [])

    def _clips(self) -> Iterator[Message]:
        for index, clip in self._feed.clips:
            if self._stop.is_set() or self._left_s <= 0:
                return
            item = Item(clip.name, index, clip.start, clip.spans, self._feed.live)
            announced = False
            try:
                if clip.error:
                    raise SonantError(clip.error)
                with AudioFile(clip.path, self._channel) as file:
                    item = msgspec.structs.replace(item, source_rate=file.rate)
                    check_needs(self._feed.needs, item, min(clip.end, file.seconds) - clip.start)
                    blocks = file.blocks(self._block_size(file.rate), clip.start, clip.end)
                    # Reading ahead lets a bad stretch fail before any node has heard of its spans.
                    first = [next(blocks, np.empty(0, np.float32))]
                    announced = True
                    yield item
                    sound = self._paced(itertools.chain(first, blocks), file.rate)
                    yield from self._play(item, file.rate, sound, file.warnings)
            except SonantError as error:
                if not announced:
                    yield Item(clip.name, index)
                yield ItemEnd(error=str(error))

    def _microphone(self) -> Iterator[Message]:
        with ExitStack() as stack:
            microphone = Microphone(self._feed.device, self._channel, self._feed.block_s)
            item = Item("microphone", live=True, source_rate=microphone.rate)
            try:
                check_needs(self._feed.needs, item, 0)
            except SonantError as error:
                raise SonantError(f"the microphone '{microphone.name}': {error}") from error
            stack.enter_context(microphone)
            tape = None
            if self._feed.save_audio:
                tape = stack.enter_context(open_tape(Path(self._feed.save_audio), microphone.rate))
            print(f"Listening to '{microphone.name}'. Ctrl-C stops.", file=sys.stderr, flush=True)
            yield item
            yield from self._play(item, microphone.rate, microphone.blocks(), [], tape)

    def _block_size(self, source_rate: int) -> int:
        if self._feed.realtime:
            return round(max(_REALTIME_BLOCK_S, self._feed.block_s) * source_rate)
        return BLOCK_SAMPLES * source_rate // self._rate

    def _paced(self, blocks: Iterable[Array], rate: int) -> Sound:
        due = time.monotonic()
        for block in blocks:
            if self._feed.realtime:
                due += len(block) / rate
                self._stop.wait(due - time.monotonic())
            yield 0, block

    def _play(
        self, item: Item, rate: int, sound: Sound, warnings: list[str], tape: Tape | None = None
    ) -> Iterator[Message]:
        resampler = Resampler(rate, self._rate)
        allowed = round(min(self._left_s * rate, 2**62))
        heard = sent = 0
        silent, stopped = True, False
        for lost, block in sound:
            if lost:
                yield Data(sent, resampler.drain())
                heard += lost
                yield Gap(lost / rate, item.offset + heard / rate)
                resampler, sent = Resampler(rate, self._rate), 0
            whole, block = len(block), block[: max(0, allowed - heard)]
            heard += len(block)
            block = repair(block, warnings)
            silent = silent and not block.any()
            if tape:
                tape.write(np.concatenate([np.zeros(lost, np.float32), block]))
            if len(converted := resampler.push(block)):
                yield Data(sent, converted)
                sent += len(converted)
            if stopped := self._stop.is_set() or len(block) < whole:
                break
        if len(rest := resampler.drain()):
            yield Data(sent, rest)
        self._left_s = 0 if heard >= allowed else self._left_s - heard / rate
        if silent and heard and self._feed.microphone:
            warnings.append(
                "it gave only silence. Check that it is not muted and that this program may use it."
            )
        yield ItemEnd(item.offset + heard / rate, warning=" ".join(warnings), stopped=stopped)
