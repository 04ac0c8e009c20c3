"""Nodes that learn labels and then name what they hear."""
