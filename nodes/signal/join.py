"""Joining tracks."""

from collections import Counter

import numpy as np

from sonant.protocol import Array, Node, SonantError, TrackSpec, node


@node("join")
class Join(Node):
    """Set tracks side by side, row for row. They must share a hop, whatever their windows."""

    columns: tuple[str, ...] = ()
    """The columns to keep, in order. All of them by default."""

    def configure(self, *tracks: TrackSpec) -> TrackSpec:
        bands = [band for track in tracks for band in track.bands]
        joined = tracks[0].track(*(column for track in tracks for column in track.columns), bands=bands)
        kept = self.columns or joined.columns
        counts = Counter(joined.columns)
        if repeated := [column for column in kept if counts[column] > 1]:
            raise SonantError(f"more than one of its inputs has a column '{repeated[0]}'.")
        self._kept = [joined.index(column) for column in self.columns]
        return joined.track(*kept)

    def process(self, *tracks: Array) -> Array:
        joined = np.concatenate(tracks, axis=1)
        return joined[:, self._kept] if self._kept else joined
