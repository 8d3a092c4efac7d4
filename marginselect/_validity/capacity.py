"""Upper bounds on the VC dimension of estimators, from their hyper-parameters alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from scipy.special import betainc, gammaln, logsumexp
from sklearn import decomposition, feature_selection, linear_model, preprocessing, svm
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .._inputs.estimators import Estimator, steps_of
from ..bounds.arguments import size
from ..bounds.planning import last_true

_ASTRONOMICAL = 2**100  # larger capacities count as infinite, which keeps floats in range


@dataclass(frozen=True)
class Polynomials:
    """What a classifier receives: polynomials of at most this degree in the `n_inputs` inputs."""

    n_inputs: int
    degree: int = 1
    per_input: bool = True  # each feature is an affine function of a single input

    def n_monomials(self, power: int = 1) -> int:
        """The dimension of the polynomials of degree `power` in these features."""
        degree = self.degree * int(power)
        if min(self.n_inputs, degree) > 100 or degree >= _ASTRONOMICAL:
            return _ASTRONOMICAL  # the count is larger still, and could take hours to compute
        return math.comb(self.n_inputs + degree, self.n_inputs)


def vc_dimension(estimator: Estimator, n_features: int, n_classes: int = 2) -> float:
    """An upper bound on the VC dimension of a classifier or Pipeline; `inf` if none is known.

    It depends on hyper-parameters and the input dimension, never on fitted state. Rules match
    exact types, because a subclass may predict differently. For more than two classes it is the
    dimension of the error sets.

    Returns
    -------
    dimension : float

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> vc_dimension(SVC(kernel="poly", degree=2), n_features=3), vc_dimension(SVC(), n_features=3)
    (10, inf)
    """
    n_features, n_classes = int(size("n_features", n_features)), int(size("n_classes", n_classes))
    if n_classes < 2:
        raise ValueError(f"n_classes must be at least 2; got {n_classes}.")
    steps = steps_of(estimator)
    if not steps:
        return math.inf
    *transformers, classifier = steps
    features = _features_after(transformers, n_features)
    if features is None:
        return math.inf
    dimension = _dimension(classifier, features, n_classes)
    if dimension >= _ASTRONOMICAL:
        return math.inf
    return dimension


def is_affine(estimator: Estimator) -> bool:
    """Whether a binary fit decides by the sign of `decision_function`, affine in the inputs."""
    steps: list[BaseEstimator] = steps_of(estimator)
    *transformers, classifier = steps
    features = _features_after(transformers, 1)
    linear_svm = type(classifier) in (svm.SVC, svm.NuSVC) and classifier.kernel == "linear"
    linear = linear_svm or type(classifier) in _AFFINE_CLASSIFIERS
    return linear and features is not None and features.degree == 1


def _features_after(transformers: list[BaseEstimator], n_inputs: int) -> Polynomials | None:
    features = Polynomials(n_inputs)
    for step in transformers:
        if type(step) is preprocessing.PolynomialFeatures:
            degree = max(1, int(np.max(step.degree)))
            features = replace(features, degree=features.degree * degree, per_input=False)
        elif type(step) in _AFFINE_STEPS:
            features = replace(features, per_input=False)
        elif type(step) not in _PER_INPUT_STEPS or getattr(step, "clip", False):
            return None
    return features


def _dimension(classifier: Estimator, features: Polynomials, n_classes: int) -> float:
    kind = type(classifier)
    if kind in _AFFINE_CLASSIFIERS:
        return _argmax_of_scores(features.n_monomials(), n_classes)
    if kind is GaussianNB and features.per_input:  # a learned rotation brings the cross terms back
        return _argmax_of_scores(2 * features.n_inputs + 1, n_classes)
    if kind in (GaussianNB, QuadraticDiscriminantAnalysis):
        return _argmax_of_scores(features.n_monomials(2), n_classes)
    if kind in (svm.SVC, svm.NuSVC):
        return _support_vectors(classifier, features, n_classes)
    if kind in (DecisionTreeClassifier, ExtraTreeClassifier):
        return _tree(classifier, features, n_classes)
    return math.inf


def _support_vectors(classifier: svm.SVC, features: Polynomials, n_classes: int) -> float:
    if classifier.kernel not in ("linear", "poly") or (classifier.break_ties and n_classes > 2):
        return math.inf
    if classifier.kernel == "poly":
        binary = features.n_monomials(classifier.degree)
    else:
        binary = features.n_monomials()
    if n_classes == 2 or binary >= _ASTRONOMICAL:
        return binary
    n_votes = math.comb(n_classes, 2)
    return _largest_shattered(lambda n: n_votes * _log_sauer(binary, n))


def _tree(classifier: DecisionTreeClassifier, features: Polynomials, n_classes: int) -> float:
    depth, leaves = classifier.max_depth, classifier.max_leaf_nodes or _ASTRONOMICAL
    if isinstance(depth, Integral):
        leaves = min(leaves, 2 ** min(int(depth), 100))
    if leaves >= _ASTRONOMICAL or not features.per_input:
        return math.inf
    splits = leaves - 1
    log_shapes = math.lgamma(2 * splits + 1) - math.lgamma(splits + 1) - math.lgamma(splits + 2)
    log_fixed = log_shapes + leaves * math.log(n_classes)
    return _largest_shattered(
        lambda n: log_fixed + splits * math.log(2 * features.n_inputs * (n + 1))
    )


def _argmax_of_scores(n_terms: int, n_classes: int) -> float:
    if n_classes == 2 or n_terms >= _ASTRONOMICAL:
        return n_terms
    rivals = n_classes - 1
    return _largest_shattered(lambda n: _log_sauer(rivals * n_terms, rivals * n))


def _largest_shattered(log_labellings: Callable[[int], float]) -> int:
    """The largest n with 2^n <= the number of labellings. Rounding errs toward a larger n."""
    return last_true(lambda n: n * math.log(2) <= log_labellings(n) * (1 + 1e-12))


def _log_sauer(dimension: int, n: int) -> float:
    """The log of the sum of C(n, i) for i up to `dimension`."""
    if dimension >= n:
        return n * math.log(2)
    if dimension > 10**7:  # too large for log-gamma differences; the sum is at most (en/v)^v
        return dimension * (1 + math.log(n / dimension))
    share = betainc(float(n - dimension), dimension + 1.0, 0.5)
    if share > 1e-250:
        return n * math.log(2) + math.log(share)
    i = np.arange(max(0, dimension - 5000), dimension + 1.0)  # the earlier terms vanish
    return float(logsumexp(gammaln(n + 1.0) - gammaln(i + 1) - gammaln(n - i + 1)))


SCALERS = {
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
}
_PER_INPUT_STEPS = SCALERS | {
    feature_selection.GenericUnivariateSelect,
    feature_selection.RFE,
    feature_selection.RFECV,
    feature_selection.SelectFdr,
    feature_selection.SelectFpr,
    feature_selection.SelectFromModel,
    feature_selection.SelectFwe,
    feature_selection.SelectKBest,
    feature_selection.SelectPercentile,
    feature_selection.SequentialFeatureSelector,
    feature_selection.VarianceThreshold,
}
_AFFINE_STEPS = {
    decomposition.FactorAnalysis,
    decomposition.FastICA,
    decomposition.IncrementalPCA,
    decomposition.PCA,
    decomposition.TruncatedSVD,
    GaussianRandomProjection,
    LinearDiscriminantAnalysis,
    SparseRandomProjection,
}
_AFFINE_CLASSIFIERS = {
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    LinearDiscriminantAnalysis,
    svm.LinearSVC,
}
