"""Benchmarks, comparisons and training. Run each from the checkout, as `python -m scripts.FOLDER.NAME`."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORPORA = Path(os.environ.get("SONANT_CORPORA", ROOT / "../shared/corpora"))
