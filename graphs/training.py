"""The `[training]` table of a graph: how its recordings are varied before the recogniser learns."""

from typing import Annotated

import msgspec

from sonant.protocol import Share

_Speed = Annotated[float, msgspec.Meta(ge=0.5, le=2)]
_Decibels = Annotated[float, msgspec.Meta(ge=-20, le=100)]


class Training(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each copy draws its own values, evenly from each range."""

    label: str = ""
    """The manifest column to learn, in place of `label`, when the corpus has it."""
    copies: Annotated[int, msgspec.Meta(ge=0, le=100)] = 0
    """Altered copies of each recording."""
    budget: Annotated[int, msgspec.Meta(ge=0)] = 0
    """If set, a large corpus gets fewer copies, so that they number about this many in all."""
    speed: tuple[_Speed, _Speed] = (1.0, 1.0)
    """Playback speed, which scales pitch, formants and tempo together."""
    colour_db: Annotated[float, msgspec.Meta(ge=0, le=40)] = 0
    """Depth of a random smooth frequency response, as of another microphone."""
    room: Share = 0
    """Share of copies given reverberation."""
    noise: Share = 0
    """Share of copies given noise, from white to brown."""
    snr_db: tuple[_Decibels, _Decibels] = (5.0, 30.0)
    narrowband: Share = 0
    """Share of copies cut off at 4 kHz, as if recorded at 8 kHz."""
    other_sounds: Share = 0
    """For a phone recogniser, the share of copies followed by music, a tone or a noise, as a pause."""
