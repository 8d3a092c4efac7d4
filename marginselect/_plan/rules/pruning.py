"""Cost-complexity pruning happens after a tree is grown, so one tree serves every `ccp_alpha`."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..._inputs.estimators import Params
from ...bounds.arguments import Positions
from .rule import Rule, Shortcut, Shortcuts, Workload, is_seeded, is_size

_NONE = -1  # the children of a leaf, and the parent of the root


def _applies(params: Params) -> bool:
    return is_seeded(params) and is_size(params["ccp_alpha"])


def _fit(trees: Sequence[DecisionTreeClassifier], workload: Workload) -> Shortcuts:
    alphas = [float(tree.ccp_alpha) for tree in trees]
    unpruned = copy.copy(trees[alphas.index(min(alphas))])
    unpruned.ccp_alpha = 0.0
    grown: DecisionTreeClassifier = workload.fit(unpruned)
    leaves = grown.apply(workload.X_validation())
    probabilities = grown.tree_.value[:, 0]
    labels = grown.classes_[probabilities.argmax(axis=1)]
    pruner, ends = None, leaves
    for position in sorted(range(len(trees)), key=alphas.__getitem__):
        if alphas[position] > 0:  # zero keeps even the splits that gain nothing
            pruner = pruner or _Pruner(grown)
            pruner.prune(alphas[position])
            ends = pruner.ends()[leaves]
        outputs = {
            "predict": partial(labels.take, ends),
            "predict_proba": partial(probabilities.take, ends, axis=0),
        }
        yield position, Shortcut(grown, outputs, is_ordinary=alphas[position] == 0)


class _Pruner:
    """Breiman's weakest-link pruning, as a record of which nodes have become leaves.

    Sums are formed in scikit-learn's order. People search the very alphas at which a branch
    goes, from `cost_complexity_pruning_path`, and there the last bit decides.
    """

    def __init__(self, model: DecisionTreeClassifier) -> None:
        tree = model.tree_
        weights = tree.weighted_n_node_samples
        splits = np.flatnonzero(tree.children_left != _NONE)
        parents = np.full(tree.node_count, _NONE)
        parents[tree.children_left[splits]] = splits
        parents[tree.children_right[splits]] = splits
        self._parents = parents.tolist()
        self._children = np.column_stack([tree.children_left, tree.children_right]).tolist()
        self._own_risk = (weights * tree.impurity / weights[0]).tolist()
        self._branch_risk = [0.0] * tree.node_count
        self._n_leaves = [0] * tree.node_count
        for leaf in np.flatnonzero(tree.children_left == _NONE).tolist():
            for node in self._ancestors(leaf):
                self._branch_risk[node] += self._own_risk[leaf]
                self._n_leaves[node] += 1
        self._merged_into = np.arange(tree.node_count)
        self._strengths = np.full(tree.node_count, np.inf)
        for node in splits.tolist():
            self._rate(node)

    def prune(self, alpha: float) -> None:
        """Cut every branch that gains at most `alpha` for each extra leaf, weakest first."""
        weakest = int(self._strengths.argmin())
        while self._strengths[weakest] <= alpha:
            self._cut(weakest)
            weakest = int(self._strengths.argmin())

    def ends(self) -> Positions:
        """For each node of the grown tree, where its rows now stop."""
        while True:
            further = self._merged_into[self._merged_into]
            if np.array_equal(further, self._merged_into):
                return further
            self._merged_into = further

    def _cut(self, branch: int) -> None:
        self._strengths[branch] = np.inf
        below = list(self._children[branch])
        while below:
            node = below.pop()
            self._merged_into[node] = branch
            if self._strengths[node] < np.inf:
                self._strengths[node] = np.inf
                below.extend(self._children[node])
        added_risk = self._own_risk[branch] - self._branch_risk[branch]
        for node in self._ancestors(branch):
            self._branch_risk[node] += added_risk
            self._n_leaves[node] -= self._n_leaves[branch] - 1
            self._rate(node)

    def _rate(self, node: int) -> None:
        gain = self._own_risk[node] - self._branch_risk[node]
        self._strengths[node] = gain / (self._n_leaves[node] - 1)

    def _ancestors(self, node: int) -> Iterator[int]:
        while node != 0:
            node = self._parents[node]
            yield node


PRUNING = Rule(
    "one tree, pruned",
    ("sklearn.DecisionTreeClassifier", "sklearn.ExtraTreeClassifier"),
    ("ccp_alpha",),
    _applies,
    _fit,
    fewest_members=3,
)
