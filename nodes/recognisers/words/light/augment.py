"""Imitates other speakers, rooms, microphones and noise, directly on a take's mel band energies.

That is far cheaper than altering the sound, so no version need be seen twice, and each row keeps the state
that it was given in the clean take.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonant.nodes.cepstra.fbank import Fbank
from sonant.nodes.recognisers.words.light.states import Aligned, loud_part
from sonant.protocol import Array, FramesSpec, TrackSpec

_TEMPO_SPREAD = 0.18
_WARP_SPREAD = 0.045
"""As a share of the bands, at the top of the range. It moves formants by about 9%."""
_COLOUR_DB = 4
_SAME_VOICE, _SAME_VOICE_STRENGTH = 0.35, 0.2
_SNR_DB = (2, 32)
_MARGIN_MS = 160
_CLIPPED, _PADDED, _REVERBERANT, _NOISY, _NARROW = 0.3, 0.6, 0.25, 0.75, 0.12
"""The share of versions altered in each way."""

_NOISE_ROWS = 1000
_JOIN_MS = 70


def _from_db(decibels: Array) -> Array:
    return np.asarray(np.exp(decibels * (np.log(10) / 10)), np.float32)


class BandAugmenter:
    """A seeded source of altered takes. `silence` is the state given to rows that it adds."""

    def __init__(self, track: TrackSpec, silence: int, random: np.random.Generator) -> None:
        self._track, self._silence, self._random = track, silence, random
        self._bands = np.arange(len(track.columns))
        self._ripples = np.cos(np.pi * np.outer(np.arange(8), self._bands + 0.5) / len(self._bands))
        frames = FramesSpec(track.rate, track.hop, track.samples(25))
        fbank = Fbank(bands=len(self._bands), preemphasis=0, taper="hann")
        fbank.configure(frames)
        sound = random.standard_normal(_NOISE_ROWS * track.hop + frames.window, np.float32)
        white = np.exp(fbank.process(sliding_window_view(sound, frames.window)[:: track.hop]))
        self._white = white / white.mean()
        self._flat = white / white.mean(axis=0)

    def version(self, power: Array, states: Array) -> tuple[Array, Array]:
        """Another way that this take might have sounded, with the state of each of its rows."""
        # Some stay near the take, so that what tells words apart within one voice is learnt too.
        strength = _SAME_VOICE_STRENGTH if self._random.random() < _SAME_VOICE else 1.0
        rows = self._retimed(states, strength)
        return self._recorded(power[rows] @ self._other_tract(strength), states[rows], strength)

    def near_miss(self, first: Aligned, second: Aligned, state: int) -> tuple[Array, Array]:
        """Speech that is no word: a take backwards, with its formants moved far, or spliced into another."""
        random = self._random
        power, states = first.power, first.states
        spoken = states != self._silence
        kind = random.random()
        if kind < 0.25:
            power, states = power[::-1], np.where(spoken, state, states)[::-1]
        elif kind < 0.6 or first.word == second.word:
            sway = self._ripples[random.integers(0, 4)] + random.normal() * 0.3
            shift = random.choice([-1, 1]) * random.uniform(0.11, 0.2) * sway
            power, states = power @ self._moving(shift), np.where(spoken, state, states)
        else:
            cut, resume = (self._within_word(take) for take in (first, second))
            power = np.concatenate([power[:cut], second.power[resume:]])
            states = np.concatenate([states[:cut], second.states[resume:]])
            reach = self._track.rows(_JOIN_MS)
            states[(np.abs(np.arange(len(states)) - cut) < reach) & (states != self._silence)] = state
        return self.version(power, states)

    def _within_word(self, take: Aligned) -> int:
        first, stop = loud_part(take.power)
        return round(first + (stop - first) * self._random.uniform(0.15, 0.85))

    def burst(self, state: int) -> tuple[Array, Array]:
        """A cough, knock or rustle: coloured noise that starts suddenly and dies away."""
        random = self._random
        time = np.linspace(0, 1, max(3, self._track.rows(random.uniform(80, 700))))[:, None]
        colour = random.uniform(-8, 25) * self._ripples[1] + 4 * random.normal(size=6) @ self._ripples[2:]
        for centre, width, height in random.uniform([0, 0.03, 0], [1, 0.15, 25], (random.integers(4), 3)):
            colour += height / (1 + ((self._bands / len(self._bands) - centre) / width) ** 2)
        fading = random.uniform(0, 45) + 4 * random.normal(size=2) @ self._ripples[1:3]
        attack = np.minimum(0, time / random.uniform(0.02, 0.3) - 1) * random.uniform(0, 20)
        power = self._noise(self._flat, len(time)) * _from_db(colour - fading * time + attack)
        margin = max(1, self._track.rows(_MARGIN_MS) // 2)
        power = np.pad(power / power.max(), ((margin, margin), (0, 0)), constant_values=1e-7)
        return self._recorded(power, np.pad(np.full(len(time), state), margin, constant_values=self._silence))

    def _retimed(self, states: Array, strength: float) -> Array:
        """The rows of an unevenly faster or slower take, sometimes trimmed a little too tightly."""
        random = self._random
        pace, bend, sway = random.normal(0, np.sqrt(strength), 3)
        time = np.linspace(0, 1, max(3, round(len(states) * np.exp(_TEMPO_SPREAD * pace))))
        time += 0.05 * bend * np.sin(np.pi * time) + 0.025 * sway * np.sin(2 * np.pi * time)
        rows: Array = np.rint(time.clip(0, 1) * (len(states) - 1)).astype(int)
        if random.random() < _CLIPPED and len(word := np.flatnonzero(states[rows] != self._silence)) > 12:
            return rows[max(0, word[0] + random.integers(-4, 4)) : word[-1] + random.integers(-4, 5)]
        return rows

    def _other_tract(self, strength: float) -> Array:
        """A matrix that moves the spectrum up or down, and bends it a little."""
        count, draws = len(self._bands), self._random.normal(0, strength, 4)
        shift = draws[0] * np.sqrt(self._bands / count) + 0.3 * draws[1:] @ self._ripples[1:4]
        return self._moving(_WARP_SPREAD * shift)

    def _moving(self, shift: Array) -> Array:
        count = len(self._bands)
        sources = (self._bands + count * shift).clip(0, count - 1)
        return np.asarray(np.maximum(0, 1 - np.abs(sources - self._bands[:, None])), np.float32)

    def _recorded(self, power: Array, states: Array, strength: float = 1.0) -> tuple[Array, Array]:
        random = self._random
        if random.random() < _PADDED:
            before, after = random.integers(0, self._track.rows(_MARGIN_MS) + 1, 2)
            quiet = self._noise(self._flat, before + after) * power.min(axis=0) * 0.01 ** random.random()
            power = np.concatenate([quiet[:before], power, quiet[before:]])
            states = np.concatenate([np.full(before, self._silence), states, np.full(after, self._silence)])
        if random.random() < _REVERBERANT:
            power = power + self._echoes(power)
        power *= _from_db(
            _COLOUR_DB * (random.normal(0, strength, 7) / np.sqrt(np.arange(1, 8))) @ self._ripples[1:]
        )
        if random.random() < _NOISY * np.sqrt(strength):
            tilt = random.uniform(-4, 18) if random.random() < 0.7 else 0
            colour = (
                tilt * self._ripples[1] + random.uniform(0, 2) * random.normal(size=6) @ self._ripples[2:]
            )
            noise = self._noise(self._white, len(power)) * _from_db(colour)
            power += noise * (power.sum() / noise.sum() * 10 ** (-random.uniform(*_SNR_DB) / 10))
        if self._track.rate > 8000 and random.random() < _NARROW:
            power[:, round(random.uniform(0.72, 0.84) * len(self._bands)) :] *= 1e-6
        return power, states

    def _echoes(self, power: Array) -> Array:
        """A tail that falls by 60 dB in 0.15 to 0.75 s."""
        length = self._track.rows(self._random.uniform(150, 750)) + 1
        tail = np.logspace(0, -6, length)
        tail *= 10 ** self._random.uniform(-1.2, 0.2) / tail.sum()
        earlier = sliding_window_view(np.pad(power[:-1], ((length, 0), (0, 0))), length, axis=0)
        return np.asarray(earlier @ tail[::-1].astype(np.float32))

    def _noise(self, source: Array, rows: int) -> Array:
        return source.take(self._random.integers(len(source)) + np.arange(rows), axis=0, mode="wrap")
