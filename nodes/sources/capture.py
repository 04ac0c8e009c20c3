"""The source of nearly every graph."""

from typing import Annotated

import msgspec

from sonant.protocol import AudioSpec, Needs, Source, node

_Rate = Annotated[int, msgspec.Meta(ge=4000, le=192_000)]


@node("capture")
class Capture(Source):
    """Sound from a microphone, files or a corpus, as the command line decides, resampled to one rate.

    Training lowers `rate` to that of the corpus, so that a model never listens to a band it has not heard.
    """

    rate: _Rate = 16000
    """Samples a second."""
    min_rate: _Rate | None = None
    """Recordings sampled below this are refused. Unless it is set, training sets it to `rate`."""
    channel: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 0
    """The channel to use, counting from 1. The default, 0, is their mean, with any of opposite polarity
    turned round."""

    def configure(self) -> AudioSpec:
        if self.min_rate:
            why = (
                f"this model needs {self.min_rate} Hz or more, as it listens up to {self.min_rate // 2} Hz. "
                "Train one on recordings at the lower rate."
            )
            self.needs = Needs(self.min_rate, why)
        return AudioSpec(self.rate)
