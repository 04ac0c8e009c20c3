"""The logger."""

from typing import Any

from sonant.nodes.signal.join import Join
from sonant.protocol import EventsSpec, Sink, SonantError, TrackSpec, node

_OWN_COLUMNS = ("file", "time")


@node("log")
class Log(Sink):
    """A result of the graph: one stream of events, or tracks side by side.

    The command line says where it goes: the terminal, or with `-o` a CSV, JSON lines, npz, Parquet or
    TextGrid file. A graph cannot name a file. With several logs, `-o out.csv` gives `out.NAME.csv` for each.
    """

    columns: tuple[str, ...] = ()
    """The track columns to keep, in order. All of them by default."""

    def configure(self, *streams: TrackSpec | EventsSpec) -> TrackSpec | EventsSpec:
        tracks = [stream for stream in streams if isinstance(stream, TrackSpec)]
        self._join = Join(columns=self.columns) if tracks else None
        if len(streams) > max(1, len(tracks)):
            raise SonantError("it takes one stream of events, or only tracks.")
        if self._join is None:
            return streams[0]
        joined = self._join.configure(*tracks)
        if taken := [column for column in joined.columns if column in _OWN_COLUMNS]:
            raise SonantError(f"a track cannot have a column '{taken[0]}', since the log adds its own.")
        return joined

    def process(self, *blocks: Any) -> Any:
        return self._join.process(*blocks) if self._join else blocks[0]
