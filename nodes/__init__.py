"""Every built-in node."""
