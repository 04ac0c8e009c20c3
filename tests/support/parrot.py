"""A graph, with a plugin, whose one decision is hostile to pages and terminals."""

MARKUP = '<img src="icon.svg" onload="document.title=1">[bold]\x1b[2J'

_PLUGIN = f'''
from sonant.protocol import AudioSpec, Event, Events, EventsSpec, Node, node

@node("parrot")
class Parrot(Node):
    """Say one thing at the very end."""

    def configure(self, audio: AudioSpec) -> EventsSpec:
        return EventsSpec(audio.rate, notes=True)

    def process(self, audio):
        return Events()

    def finish(self):
        return Events((Event(0, 16000, {MARKUP!r}, {MARKUP!r}, 0.75, note="<i>note</i>"),))
'''

_GRAPH = """
description = "<b>Polly</b>"

[nodes]
audio = { type = "capture" }
frames = { type = "frame", input = "audio", window_ms = 40 }
tone = { type = "pitch", input = "frames" }
shape = { type = "formants", input = ["frames", "tone"] }
said = { type = "parrot", input = "audio" }
log = { type = "log", input = "said" }
"""


def parrot(folder):
    """The arguments of `sonant run` that run it in one process."""
    (folder / "parrot.py").write_text(_PLUGIN)
    (folder / "parrot.toml").write_text(_GRAPH)
    return [folder / "parrot.toml", "--plugin", folder / "parrot.py", "--inline"]
