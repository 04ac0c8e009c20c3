"""Where a graph's results leave it."""

from sonant.protocol.node import Node


class Sink(Node):
    """A node whose output, a track or events, is a result of the graph.

    The runtime delivers that stream to the file, terminal or caller that the user chose, so a sink never
    opens a file and a graph cannot name one. A graph has one sink or several.
    """
