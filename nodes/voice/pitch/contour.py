"""The likeliest path through candidate periods, and what it says about voicing."""

import math

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.ml.vectors import sigmoid
from sonant.nodes.signal.windows import Context
from sonant.nodes.voice.pitch.periodicity import CANDIDATES, HALF, LOCAL, LOG_PERIOD, SETTING, WHOLE, to_hertz
from sonant.protocol import Array

PAST, AHEAD = 8, 2
"""Steps on each side that the path is drawn through."""
_SHOWN = 4
"""Past steps that the voicing decision sees."""

# A step is packed as a table with a row for each candidate.
_PERIOD, _COST, _LOGIT, _LOCAL = range(4)
_SETTING = _LOCAL + len(LOCAL)
_STRAY = _SETTING + len(SETTING)
_LEVELS = _STRAY + 4
_KEPT = np.array(LOCAL + SETTING)
_PER_STEP = 3 + len(LOCAL) + 4
CUES = (_SHOWN + 1 + AHEAD) * _PER_STEP + _LEVELS - _SETTING + 1

_JUMP_COST, _DEAREST_JUMP = 8.0, 6.0
"""In negative log probability: for a change of one in log period, and for any jump however far."""
_DOUBT = 0.02
"""No candidate is held less likely than this, so that the path can cross a bad step."""
_SURE, _MEMORY = 0.15, 0.99
"""A candidate that costs less than the first goes into the usual period, which fades by the second a step."""
_DEAREST_FALL, _DEAREST_RISE = 2.5, 1.5
"""What a candidate pays for lying over an octave from the usual pitch. Subharmonics make falls the commoner
slip.
"""
_CLEAR, _NO_HALF, _FAR = 0.9, 0.3, 0.45
"""A period that correlates this well, whose half does not, and that is this far over the usual one, is a new
note. A subharmonic is rougher, and its half still shows.
"""
_MOVED_STEPS, _SETTLED_STEPS = 3, 20
"""From the first of these steps to the second, such a note overrules what the network recalls of the last."""
_TRUST_AVERAGING = 0.06
"""The best candidate's score is also averaged over about 150 ms, which tells a rough voice from its end."""


@kernel
def _pack(evidence: Array, levels: Array, logits: Array, costs: Array, usual: Array, steps: Array) -> None:
    """Fill `steps`, charging candidates that stray from the sure periods of the last second or so."""
    period, weight, trust, away = usual[0], usual[1], usual[2], usual[3]
    for t, step in enumerate(steps):
        familiarity, best = weight / (weight + 5), 0
        for k in range(CANDIDATES):
            step[k, _PERIOD], step[k, _COST] = evidence[t, k, LOG_PERIOD], costs[t, k]
            step[k, _LOGIT] = min(max(logits[t, k] / 4, -2.0), 2.0)
            for j in range(len(_KEPT)):
                step[k, _LOCAL + j] = evidence[t, k, _KEPT[j]]
            for j in range(4):
                step[k, _LEVELS + j] = levels[t, j]
            stray = step[k, _PERIOD] - period
            step[k, _STRAY], step[k, _STRAY + 1] = familiarity * stray, familiarity * abs(stray)
            step[k, _STRAY + 2], step[k, _STRAY + 3] = familiarity, trust
            if step[k, _COST] < step[best, _COST]:
                best = k
        weight = weight * _MEMORY + 1e-9
        trust += _TRUST_AVERAGING * (math.exp(-step[best, _COST]) - trust)
        if step[best, _COST] < _SURE:
            weight += 1
            period += (step[best, _PERIOD] - period) / weight
        whole = min(evidence[t, 0, WHOLE[0]], evidence[t, 0, WHOLE[1]])
        half = min(evidence[t, 0, HALF[0]], evidence[t, 0, HALF[1]])
        moving = step[0, _STRAY] > _FAR or _MOVED_STEPS <= away < _SETTLED_STEPS
        away = away + 1 if moving and whole > _CLEAR and half < _NO_HALF else 0
        if away >= _MOVED_STEPS:
            period, step[0, _COST], step[0, _LOGIT] = step[0, _PERIOD], -1.0, 1.5
        for k in range(CANDIDATES):
            dearest = _DEAREST_FALL if step[k, _STRAY] > 0 else _DEAREST_RISE
            step[k, _COST] += dearest * min(max(2 * step[k, _STRAY + 1] - 0.6, 0.0), 1.0)
    usual[0], usual[1], usual[2], usual[3] = period, weight, trust, away


@kernel
def _follow(steps: Array, periods: Array, cues: Array) -> None:
    width = PAST + 1 + AHEAD
    totals, came_from = np.empty((width, CANDIDATES)), np.zeros((width, CANDIDATES), np.int64)
    path = np.zeros(width, np.int64)
    for row in range(len(periods)):
        window = steps[row : row + width]
        for t in range(width):
            for k in range(CANDIDATES):
                best = np.inf if t else 0.0
                for j in range(CANDIDATES if t else 0):
                    jump = abs(window[t, k, _PERIOD] - window[t - 1, j, _PERIOD])
                    total = totals[t - 1, j] + min(_JUMP_COST * jump, _DEAREST_JUMP)
                    if total < best:
                        best, came_from[t, k] = total, j
                totals[t, k] = best + window[t, k, _COST]
        path[-1] = 0
        for k in range(CANDIDATES):
            if totals[-1, k] < totals[-1, path[-1]]:
                path[-1] = k
        for t in range(width - 1, 0, -1):
            path[t - 1] = came_from[t, path[t]]

        now = window[PAST, path[PAST]]
        periods[row] = cues[row, -1] = now[_PERIOD]
        for j in range(_LEVELS - _SETTING):
            cues[row, -2 - j] = now[_SETTING + j]
        for t in range(PAST - _SHOWN, width):
            chosen, out = window[t, path[t]], cues[row, (t - PAST + _SHOWN) * _PER_STEP :]
            out[0] = out[1] = chosen[_LOGIT]
            for k in range(CANDIDATES):
                out[1] = max(out[1], window[t, k, _LOGIT])
            out[2] = min(5 * abs(chosen[_PERIOD] - now[_PERIOD]), 2.0)
            for j in range(_SETTING - _LOCAL):
                out[3 + j] = chosen[_LOCAL + j]
            for j in range(4):
                centre = _LEVELS + j // 2 * 2
                change = chosen[_LEVELS + j] - max(now[centre], now[centre + 1])
                out[_PER_STEP - 4 + j] = min(max(change / 3, -2.5), 2.5)


class Contour:
    """Picks one candidate a step by a Viterbi search over the steps around it."""

    def __init__(self) -> None:
        self._context = Context(PAST, AHEAD)
        self._usual = np.zeros(4)

    def push(self, evidence: Array, levels: Array, logits: Array) -> tuple[Array, Array]:
        """F0 for each step that is now settled, voiced or not, and the cues to its voicing."""
        steps = np.empty((len(evidence), CANDIDATES, _LEVELS + 4), np.float32)
        _pack(evidence, levels, logits, -np.log(sigmoid(logits) + _DOUBT), self._usual, steps)
        stretch = self._context.push(steps)
        count = max(0, len(stretch) - PAST - AHEAD)
        periods, cues = np.empty(count, np.float32), np.empty((count, CUES), np.float32)
        _follow(stretch, periods, cues)
        return to_hertz(periods), cues
