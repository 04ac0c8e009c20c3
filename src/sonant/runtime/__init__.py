"""Runs a checked graph, in one process or in many."""
