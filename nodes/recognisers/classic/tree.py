"""Recognition by a decision tree."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.ml.stored import damaged, stored_floats, stored_integers
from sonant.nodes.recognisers.classic.standardised import VectorRecogniser
from sonant.nodes.recognisers.segments import Example
from sonant.protocol import Array, Count, Parameters, node

_LEAF = -1


@node("tree")
class TreeRecogniser(VectorRecogniser):
    """Name a segment with one decision tree, grown by scikit-learn on information gain.

    Its input is the mean row of each of `parts` equal stretches of the segment. The confidence is the label's
    share of the takes in the leaf, after adding one take that is shared among all labels.
    """

    parts: Count = 4
    """Stretches that a segment is cut into."""
    smallest_leaf: Count = 1
    """The fewest training takes that a leaf may hold."""

    def learn(self, examples: Sequence[Example]) -> Parameters:
        from sklearn.tree import DecisionTreeClassifier

        library = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=self.smallest_leaf, random_state=0
        )
        data = self.standardise(examples)
        tree = library.fit(data.inputs, data.targets).tree_
        shares, takes = tree.value[:, 0], tree.n_node_samples
        return data.scaling | {
            "children": np.column_stack([tree.children_left, tree.children_right]),
            "columns": np.maximum(tree.feature, 0),
            "thresholds": tree.threshold.copy(),
            "targets": shares.argmax(axis=1),
            "confidences": (shares.max(axis=1) * takes + 1 / len(self.labels)) / (takes + 1),
        }

    def adopt(self, parameters: Parameters) -> None:
        super().adopt(parameters)
        self._thresholds = stored_floats(parameters, "thresholds", None, dtype=np.float64)
        size = len(self._thresholds)
        self._children = stored_integers(parameters, "children", size, 2, least=_LEAF, below=size)
        if ((self._children <= np.arange(size)[:, None]) & (self._children[:, :1] != _LEAF)).any():
            raise damaged("children", "has a branch that leads back up the tree")
        self._columns = stored_integers(parameters, "columns", size, below=self.width)
        self._targets = stored_integers(parameters, "targets", size, below=len(self.labels))
        self._confidences = stored_floats(parameters, "confidences", size, within=(0, 1))

    def predict(self, scaled: Array) -> tuple[int, float]:
        at = 0
        while self._children[at, 0] != _LEAF:
            at = self._children[at, int(scaled[self._columns[at]] > self._thresholds[at])]
        return int(self._targets[at]), float(self._confidences[at])
