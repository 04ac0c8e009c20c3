"""Reads manifests, folders and annotations."""

from sonant.corpus.layouts import read_corpus, read_inputs
from sonant.corpus.recording import Recording

__all__ = ["Recording", "read_corpus", "read_inputs"]
