"""Write docs/nodes.md from the nodes' own docstrings."""

from pathlib import Path

from sonant.cli.reference import reference

if __name__ == "__main__":
    (Path(__file__).parent.parent / "docs" / "nodes.md").write_text(reference(), encoding="utf-8")
