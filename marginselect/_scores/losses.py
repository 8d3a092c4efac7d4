"""Scores that follow from the mean of a loss on each row."""

from numbers import Integral

import numpy as np
from scipy.special import xlogy
from sklearn import metrics

from .._metrics import mean_loss
from ..bounds.arguments import Floats, Integers
from .scorer import VectorScorer, Weightings

KINDS = {
    metrics.log_loss: "log loss",
    metrics.brier_score_loss: "Brier score",
    metrics.d2_log_loss_score: "D² log loss score",
    metrics.d2_brier_score: "D² Brier score",
    metrics.top_k_accuracy_score: "top-k accuracy",
    mean_loss: "loss",
}


class MeanLossScorer(VectorScorer):
    """The outputs are probabilities, except that a user's loss and top-k keep each row's value."""

    @property
    def value_range(self) -> tuple[float, float]:
        if "D²" in self.kind:
            return -np.inf, 1
        most = {"log loss": np.inf, "Brier score": 2}.get(self.kind, 1)
        return 0, self.options.get("max_loss", most)

    @property
    def follows_threshold(self) -> bool:
        return self.kind == "loss"  # its costs may be lopsided

    def is_valid(self) -> bool:
        options, n_classes = self.options, len(self.classes)
        if self.kind == "loss":
            return True
        if not self._lists_all_classes() or "predict" in self.methods:
            return False
        if self.kind == "top-k accuracy":
            return isinstance(options["k"], Integral) and 0 < int(options["k"]) < n_classes > 2
        is_text = n_classes == 2 and self.classes.dtype.kind in "OUS"
        if "Brier" in self.kind and is_text and options["pos_label"] is None:
            return False
        is_known = options.get("scale_by_half", "auto") in ("auto", True, False)
        return is_known and self.methods == ("predict_proba",)

    def reduce(self, method: str, response: np.ndarray, codes: Integers) -> np.ndarray | None:
        scores = response if method == "predict" else super().reduce(method, response, codes)
        if scores is None or len(scores) != len(codes):
            return None
        if self.kind == "loss":
            scores = scores.astype(np.float64 if scores.dtype.kind == "f" else scores.dtype)
            losses = np.asarray(self.options["loss"](self.classes[codes], scores), dtype=float)
            clipped = losses.clip(0, self.options["max_loss"])
            is_near = np.abs(losses - clipped) <= 1e-9 * self.options["max_loss"]
            return clipped if losses.shape == codes.shape and is_near.all() else None
        if self.kind == "top-k accuracy":
            top = np.argsort(scores, axis=1, kind="stable")[:, -self.options["k"] :]
            return np.any(top == codes[:, None], axis=1)
        if scores.dtype not in (np.float32, np.float64) or scores.min() < 0 or scores.max() > 1:
            return None
        return scores

    def extreme_rows(self, outputs: np.ndarray) -> tuple[Integers, np.ndarray]:
        if self.kind in ("loss", "top-k accuracy"):
            return np.zeros(2, dtype=np.intp), np.array([0, self.options.get("max_loss", 1)])
        return super().extreme_rows(outputs)

    def _score(self, codes: Integers, outputs: np.ndarray, weights: Floats | None) -> float:
        gap = np.abs(outputs.sum(axis=1) - 1).max() if outputs.ndim == 2 else 0
        if gap > 0 and gap > np.sqrt(np.finfo(outputs.dtype).eps):
            return np.nan
        if "D²" not in self.kind:  # in the outputs' own precision, as scikit-learn does
            return self.sign * float(np.average(self._losses(codes, outputs), weights=weights))
        return np.nan if outputs.dtype == np.float32 else super()._score(codes, outputs, weights)

    def _values(self, codes: Integers, outputs: np.ndarray, draws: Weightings) -> Floats:
        true = draws.totals(codes, len(self.classes))
        total = true.sum(axis=1)
        mean = draws.totals(0 * codes, 1, self._losses(codes, outputs))[:, 0] / total
        if "D²" not in self.kind:
            return mean
        shares = true / total[:, None]
        trivial = shares * (1 - shares) if "Brier" in self.kind else -xlogy(shares, shares)
        return np.where(trivial.any(axis=1), 1 - mean / trivial.sum(axis=1), np.nan)

    def _losses(self, codes: Integers, outputs: np.ndarray) -> np.ndarray:
        if self.kind in ("loss", "top-k accuracy"):
            return outputs
        if outputs.ndim == 1:
            codes = (codes == self.positive).astype(np.intp)
            outputs = np.column_stack([1 - outputs, outputs])
        if "log loss" in self.kind:
            tiny = np.finfo(outputs.dtype).eps
            return -np.log(outputs[np.arange(len(codes)), codes].clip(tiny, 1 - tiny))
        errors = outputs - (codes[:, None] == np.arange(outputs.shape[1]))
        halve = self.options.get("scale_by_half", False)
        if halve == "auto":
            halve = len(self.classes) == 2
        return np.sum(errors**2, axis=1) * (0.5 if halve else 1.0)
