"""Nodes whose stream is a graph's result."""
