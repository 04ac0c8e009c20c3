"""Words learnt from the user's takes alone, with no download."""
