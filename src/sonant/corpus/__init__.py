"""Reads manifests, folders and annotations."""
