"""Rebuild the networks of the `pitch` and `formants` nodes, in nodes/voice/weights/.

    python -m scripts.training.trackers [pitch] [formants]

Pitch comes first, as the formant tracker is trained on its output. It needs no recordings; formants need
$SONANT_CORPORA/hillenbrand. Each takes a few minutes on one core.
"""

import argparse

import numpy as np

from scripts.training import formant_training, pitch_training
from scripts.training.fitting import store
from scripts.training.recordings import hillenbrand


def train_pitch() -> None:
    examples = list(pitch_training.synthetic(np.random.default_rng(1), 3000))
    periods, voicing = pitch_training.train(examples, epochs=9)
    store("periods", periods)
    store("voicing", voicing)


def train_formants() -> None:
    random = np.random.default_rng(2)
    tokens = [token for token in hillenbrand() if not token.held_out]
    examples = [*formant_training.synthetic(random, 8000), *formant_training.measured(random, tokens, 12)]
    guides = formant_training.train_guides(examples, epochs=26)
    store("guides", guides)
    store("refinement", formant_training.train_refinement(random, examples, guides, epochs=6))


def main() -> None:
    trainers = {"pitch": train_pitch, "formants": train_formants}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trackers", nargs="*", help="pitch, formants, or by default both")
    chosen = parser.parse_args().trackers or trainers
    if unknown := set(chosen) - set(trainers):
        parser.error(f"there is no tracker '{unknown.pop()}'")
    for name, train in trainers.items():
        if name in chosen:
            print(f"Training {name}…", flush=True)
            train()


if __name__ == "__main__":
    main()
