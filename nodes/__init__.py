"""Every built-in node. The node `some-name` lives in `<family>/some_name.py`."""
