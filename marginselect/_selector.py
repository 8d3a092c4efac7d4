"""`ValidationSelectorClassifier`: split, search, pick, certify, serve."""

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if

from ._certificate import Certificate, CertificateWithheldWarning
from ._certificate.names import shorten
from ._estimate import Estimate
from ._estimate.link import estimate
from ._inputs.candidates import Candidate, make_candidates, typical_estimators
from ._inputs.data import FEATURE_ATTRIBUTES, as_target, check_data, passed
from ._inputs.estimators import Classifier, Estimator, Features, Params, is_active, is_estimator
from ._inputs.folds import Pairs, Seed, Splitter
from ._inputs.options import advise_on_grid_search_options, check_options
from ._inputs.rows import Metadata, Rows
from ._inputs.space import PREPROCESSOR, Listed, SearchSpace
from ._labels import Labels, as_array, as_given
from ._model.recipe import Fitted
from ._model.routing import groups_among, routing_is_on
from ._model.scorers import ScoringOption, make_scorers, picking_first
from ._model.serving import Serving, combined_traits, scores_served
from ._private import diagram, routed_callbacks, without_autologging
from ._run.callbacks import root_task
from ._run.scoreboard import OuterStepFailed, Scoreboard
from ._search.failures import warn_of_broken_rules, warn_of_failures
from ._search.picking import Selection, check_selection
from ._search.problem import Problem, pose
from ._search.results import model_attributes, result_attributes
from ._search.search import search
from ._search.testing import certify_on_test_rows, rival_with_rows
from ._stored import from_stored, to_stored
from ._validity.candidates import refuse_unlabelled
from ._validity.enclosure import (
    Enclosure,
    StepsLeftAlone,
    StepWatch,
    around_candidates,
    around_clone,
    check_steps,
    failure_flaw,
    find_enclosure,
)
from .bounds.arguments import Floats, Positions


def _offers(method: str) -> Callable[[ValidationSelectorClassifier], bool]:
    def check(selector: ValidationSelectorClassifier) -> bool:
        if selector._serving is not None:
            return method in selector._serving.methods
        return all(hasattr(estimator, method) for estimator in typical_estimators(selector._space))

    return check


class ValidationSelectorClassifier(
    ClassifierMixin, MetaEstimatorMixin, CallbackSupportMixin, BaseEstimator
):
    """Fit candidates on a training split, pick the best on a validation split, certify the pick.

    Parameters
    ----------
    estimators : classifier, or list of classifiers or (name, classifier) pairs
        The models to try. Unnamed ones are named as `make_pipeline` names its steps.
    param_grid : dict or list of dicts, default=None
        Each estimator is expanded over the keys that carry its name, and `preprocessor__*` keys
        apply to all. With one bare classifier the keys need no prefix, as in GridSearchCV. With
        `n_iter`, a value may also be a SciPy distribution.
    n_iter : int, default=None
        How many candidates to draw from `param_grid`, shared evenly among the estimators. With one
        estimator they are those of RandomizedSearchCV. None tries every setting.
    thresholds : list of float, default=None
        Tries every setting at each of these thresholds on the probability of the positive class,
        from one fit. Among those that tie, as they do on AUC, the other scorers that are not
        required choose, and then balanced accuracy. The positive class is the second, unless a
        scorer names a text label.
    preprocessor : transformer, default=None
        Placed before every candidate, and fitted on the training rows only.
    validation_size : float or int, default=0.25
        The share or number of rows (of groups, with `groups`) held out at random. They are the
        rows of `train_test_split` with the same seed. It is ignored with `cv` or `X_val`.
    cv : int, splitter or list of splits, default=None
        Replaces the random split; an integer means shuffled K-fold. The pick has the best mean
        score, and the certificate is about the models of the last split.
    scoring : str, scorer, or list or dict of those, default=None
        What to pick by and to certify; accuracy by default. Of several scorers, the one that
        `refit` names picks, and otherwise the first.
    selection : {"best", "simplest"} or callable, default="best"
        The best score, with ties to the earliest; the earliest listed among the best one's
        contenders; or a function from `cv_results_` to an index.
    require : dict, default=None
        From the name of a listed scorer to a target. Only a candidate whose true score provably
        reaches every target can be picked. Ties are broken as under `thresholds`.
    against : str, default=None
        The name of a candidate, such as a plain model. `certificate_.lead_bound` then says how
        much better the pick provably is.
    delta : float, default=0.05
        Each bound fails with probability at most this.
    refit : bool, str or callable, default=False
        Whether to refit the pick on all rows. The bounds describe the model before that refit. As
        in GridSearchCV, a name also says which scorer picks, and a callable makes the pick.
    race : bool, default=False
        Whether to stop fitting hopeless candidates early. From 3,000 training rows they are judged
        on those, and the certificate compares the finalists. With fewer, they are judged split by
        split, which needs `cv`, and the certificate compares them all.
    max_time : float, default=None
        The seconds after which no new candidate starts. The pick is among those that finished.
    timeout : float, default=None
        The seconds that one candidate may take to be fitted and scored on one split. It needs
        joblib's default backend, and candidates then run in a worker even with `n_jobs=1`.
    checkpoint : path, default=None
        A folder that keeps finished work, so that the same call goes on where it stopped. It needs
        an integer `random_state`.
    share_work : bool, default=True
        Whether to do work that candidates have in common only once. It changes no result.
    n_jobs : int, default=None
        The number of joblib workers.
    random_state : int or RandomState, default=None
        Seeds the split, the draws of `n_iter`, the race, and every candidate whose own
        `random_state` is None, except XGBoost and LightGBM, for which None is a fixed seed.
    error_score : float or "raise", default=nan
        The score recorded for a candidate that fails. Such a candidate never wins.
    return_train_score : bool, default=False
        Whether `cv_results_` includes scores on the training rows. Every classifier then needs a
        fit of its own.
    verbose : int, default=0
        Above 0, shows a progress bar.

    Attributes
    ----------
    certificate_ : Certificate
        Everything the validation rows prove. Print it.
    estimate_ : Estimate
        With `cv` and a refit, the approximate score of the model that predicts, from every row and
        allowing for the selection. Otherwise it says what to pass. Print it.
    score_bound_ : float
        The pick's true score is at least this; `-inf` if the scorer has no bound.
    risk_bound_ : float
        The same bound as a loss: 1 minus the score, or the loss of a `neg_*` or loss scorer. It is
        on the error rate if the scorer has no bound.
    oracle_bound_ : float
        The pick's true loss is at most this far above the best candidate's; `inf` if the scorer
        has no such bound.
    vc_bound_, vc_dimension_ : float
        The bound on the error rate from the training error, and the capacity behind it; `inf`
        where there is none.
    best_estimator_ : estimator
        The model that predicts, with the preprocessor. It needs nothing from this library.
    validated_estimator_ : estimator
        The model that was certified: `best_estimator_` itself unless there was a refit.
    best_index_, best_name_, best_params_, best_score_ : int, str, dict, float
        The pick's position, name, setting and mean score. With a callable `refit` there is no
        `best_score_`, as in GridSearchCV.
    cv_results_ : dict
        GridSearchCV's columns, plus `name`, `validation_error`, `contender`, `status`, `failure`
        and `shortcut`, which names the way in which a candidate's fit was shared.
    validation_errors_ : ndarray of shape (n_candidates,)
        The losses on the certified split, on the scale of `risk_bound_`; NaN for a candidate that
        gave no predictions there.
    train_indices_, validation_indices_ : ndarray
        The rows of `X` in the certified split. The first includes any that a booster stopped early
        on, and the second is None with `X_val`.
    classes_, n_features_in_, feature_names_in_, n_splits_, scorer_, multimetric_, refit_time_
        As in GridSearchCV.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> X, y = load_digits(return_X_y=True)
    >>> selector = ValidationSelectorClassifier([GaussianNB(), SVC()], random_state=0).fit(X, y)
    >>> selector.best_name_, selector.oracle_bound_, round(selector.risk_bound_, 3)
    ('svc', 0.0, 0.023)
    """

    __metadata_request__fit = {"X_val": True, "y_val": True, "groups": True}
    __metadata_request__score = {"sample_weight": True}

    certificate_: Certificate
    estimate_: Estimate
    score_bound_: float
    risk_bound_: float
    oracle_bound_: float
    vc_bound_: float
    vc_dimension_: float
    best_estimator_: Classifier
    validated_estimator_: Classifier
    best_index_: int
    best_name_: str
    best_params_: Params
    best_score_: float
    cv_results_: Params
    validation_errors_: Floats
    train_indices_: Positions
    validation_indices_: Positions | None
    classes_: Labels

    _traces: Params  # of the rows given to fit
    _serving: Serving | None = None
    _nesting: Enclosure | None = None  # what a worker's call stack would not show
    _step_watch: StepWatch | None = None  # on the Pipelines that fitted this selector

    @advise_on_grid_search_options
    def __init__(
        self,
        estimators: Listed,
        param_grid: Params | Sequence[Params] | None = None,
        *,
        n_iter: int | None = None,
        thresholds: Sequence[float] | None = None,
        preprocessor: Estimator | str | None = None,
        validation_size: float = 0.25,
        cv: int | Splitter | Pairs | None = None,
        scoring: ScoringOption = None,
        selection: Selection = "best",
        require: Mapping[str, float] | None = None,
        against: str | None = None,
        delta: float = 0.05,
        refit: bool | Selection = False,
        race: bool = False,
        max_time: float | None = None,
        timeout: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        share_work: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.param_grid = param_grid
        self.n_iter = n_iter
        self.thresholds = thresholds
        self.preprocessor = preprocessor
        self.validation_size = validation_size
        self.cv = cv
        self.scoring = scoring
        self.selection = selection
        self.require = require
        self.against = against
        self.delta = delta
        self.refit = refit
        self.race = race
        self.max_time = max_time
        self.timeout = timeout
        self.checkpoint = checkpoint
        self.share_work = share_work
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.verbose = verbose

    def fit(
        self,
        X: Features,
        y: Features,
        *,
        X_val: Features | None = None,
        y_val: Features | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **params: object,
    ) -> Self:
        """Fit every candidate, pick one and certify it. A fit that fails changes nothing.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list
            Handed to the candidates as it is.
        y : array-like of shape (n_samples,)
            Class labels.
        X_val, y_val : default=None
            Validation rows of your own. All of `X` then trains.
        sample_weight : array-like of shape (n_samples,), default=None
            Goes to the fits and the scorers. A weighted score gets a weighted bound.
        groups : array-like of shape (n_samples,), default=None
            Marks rows that depend on each other. The split keeps groups whole, and the bounds
            count groups.
        **params
            Fit parameters, routed by request if metadata routing is on. Otherwise `name__key`
            goes to the estimator of that name, and any other key to all of them.

        Returns
        -------
        self
        """
        metadata = passed({"sample_weight": sample_weight, "groups": groups, **params})
        groups = groups_among(metadata, [self])
        enclosure = find_enclosure(self, X, y, X_val, groups, params, self._nesting)
        if self._step_watch is not None and enclosure.pipelines:
            self._step_watch.begin_fit(self, enclosure.pipelines)

        problem = self._pose(X, y, X_val, y_val, metadata, enclosure)
        rows, adoption = problem.data.rows, enclosure.adoption
        takes_rows = adoption is None  # otherwise they are what the Pipeline's first step takes
        with without_autologging(), root_task(self, problem.candidates, rows, takes_rows) as task:
            problem = replace(problem, callbacks=task)
            try:
                if adoption is not None:
                    check_steps(adoption.steps, rows, problem.folds[-1])
                result = search(problem, dict(vars(self)), enclosure)
            except (StepsLeftAlone, OuterStepFailed) as stop:
                flaw = str(stop) if isinstance(stop, StepsLeftAlone) else failure_flaw(*stop.args)
                problem = problem.without_outer_steps(X)
                enclosure = replace(enclosure, adoption=None, flaw=flaw)
                result = search(problem, dict(vars(self)), enclosure)
            self._serve(problem, *result, enclosure, y)
        return self

    def _pose(
        self,
        X: Features,
        y: Features,
        X_val: Features | None,
        y_val: Features | None,
        metadata: Params,
        enclosure: Enclosure,
    ) -> Problem:
        options = dict(vars(self))  # a subclass's get_params may leave some out
        check_options(options)
        self._space.check_names(reserved=self.get_params(deep=False))
        settings = self._space.settings(self.n_iter, self.random_state)
        seed = int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))
        candidates = make_candidates(self._space, settings, seed)

        outer_steps: Sequence[tuple[Estimator, Params]] = ()
        if enclosure.adoption is not None:
            X, outer_steps = enclosure.adoption.X, enclosure.adoption.steps
        inside = [part for candidate in candidates for part in candidate.parts]
        data = check_data(X, y, X_val, y_val, groups_among(metadata, [self, *inside]))
        told = around_candidates(enclosure, len(candidates), data.rows.groups is not None)
        candidates = [_nest(candidate, told) for candidate in candidates]
        refuse_unlabelled(candidates, data.rows.labels)
        self._refuse_unrequested("fit", metadata)
        problem = pose(candidates, data, metadata, outer_steps, seed, options)
        check_selection(self.refit if callable(self.refit) else self.selection, problem)
        return problem

    def _serve(
        self,
        problem: Problem,
        board: Scoreboard,
        winner: Fitted,
        certificate: Certificate,
        copy_ids: Positions | None,
        enclosure: Enclosure,
        y: Features,
    ) -> None:
        fitted: Params = {}
        served = winner
        if self.refit:
            start = time.perf_counter()
            rows = problem.data.all_rows()
            served = problem.fit(certificate.best_index, rows, "refit-with-best-params")
            fitted["refit_time_"] = time.perf_counter() - start
        options = dict(vars(self))
        fitted["estimate_"] = estimate(problem, board, certificate, served, copy_ids, options)
        has_estimate = not np.isnan(fitted["estimate_"].score)
        fitted |= result_attributes(problem, board, replace(certificate, has_estimate=has_estimate))
        if callable(self.refit):
            del fitted["best_score_"]  # as in GridSearchCV, since no one score made the pick

        traits = combined_traits(typical_estimators(self._space))
        fitted |= model_attributes(problem, winner, served, traits, enclosure, y)

        # One assignment, so that an interruption cannot leave old and new results side by side.
        # It comes before the warnings, which a filter may turn into errors.
        stale = (*FEATURE_ATTRIBUTES, "best_score_", "refit_time_", "_nesting", "_step_watch")
        self.__dict__ = {k: v for k, v in vars(self).items() if k not in stale} | fitted
        warn_of_failures(board)
        warn_of_broken_rules(board)
        _warn_if_withheld(certificate, stacklevel=4)

    def certify(
        self,
        X_test: Features,
        y_test: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        weight_cap: float | None = None,
        against: Classifier | tuple[Classifier, Features] | None = None,
        by: ArrayLike | None = None,
    ) -> Certificate:
        """Certify the model that predicts, refitted or not, on rows that the search never saw.

        There is one model, so the bounds need no allowance for selection. They are withheld if the
        rows can be seen to have been given to `fit`. The selector does not change.

        Parameters
        ----------
        X_test : array, sparse matrix, DataFrame or list
            Independent draws, in the form that `predict` takes.
        y_test : array-like of shape (n_samples,)
            Their labels. With `against`, those may be missing where the two models agree, as in
            `marginselect.certify`.
        groups : array-like of shape (n_samples,), default=None
            Marks rows that depend on each other. It is needed if `fit` had groups.
        sample_weight : array-like of shape (n_samples,), default=None
            Gives weighted scores and bounds.
        weight_cap : float, default=None
            A weight above this counts as this. It must not come from the test rows, and is by
            default the largest weight that `fit` had.
        against : fitted classifier or (fitted classifier, rows), default=None
            A model named in advance that has not seen these rows, such as the one in production.
            `lead_bound` then says how much better ours provably is. A pair gives it the test rows
            in another form, and is needed if the selector follows other steps in a Pipeline.
        by : array-like of shape (n_samples,), default=None
            Gives `subgroups`, a certificate for each of its values.

        Returns
        -------
        certificate : Certificate
            On the scorer that picked, with the rest in `others`. Its text says whether each target
            of `require` is met.
        """
        X = self._inputs(X_test)
        models = {self.best_name_: (self.best_estimator_, X)}
        if against is not None:
            models["the other model"] = rival_with_rows(against, X_test, self._traces)
        certificate = certify_on_test_rows(
            models,
            X_test,
            y_test,
            {"groups": groups, "sample_weight": sample_weight, "by": by},
            picking_first(make_scorers(self.scoring, None), self.refit),
            as_array(self.classes_),
            self._traces,
            dict(vars(self), weight_cap=weight_cap),
        )
        _warn_if_withheld(certificate, stacklevel=3)
        return certificate

    def predict(self, X: Features) -> Labels:
        """Class labels from `best_estimator_`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        return as_given(self._respond("predict", X), self.classes_)

    @available_if(_offers("predict_proba"))
    def predict_proba(self, X: Features) -> Floats:
        """Probabilities from `best_estimator_`, with a column for each of `classes_`.

        Before `fit` it exists if every candidate has it, and afterwards if the pick does.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._respond("predict_proba", X)

    @available_if(_offers("predict_log_proba"))
    def predict_log_proba(self, X: Features) -> Floats:
        """The logarithms of the probabilities. It exists on the terms of `predict_proba`.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._respond("predict_log_proba", X)

    @available_if(_offers("decision_function"))
    def decision_function(self, X: Features) -> Floats:
        """Scores from `best_estimator_`. It exists only if every candidate has this method.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
        """
        return self._respond("decision_function", X)

    def score(
        self, X: Features, y: Features, sample_weight: ArrayLike | None = None, **params: object
    ) -> float:
        """The score of `best_estimator_` by `scoring`; of several, by the one that picks.

        `params` need metadata routing, and go to the scorer by its request.

        Returns
        -------
        score : float
        """
        X = self._inputs(X)
        metadata = passed({"sample_weight": sample_weight, **params})
        self._refuse_unrequested("score", metadata)
        rows = Rows(X, as_target(y, "y"), per_row=metadata)
        typical = typical_estimators(self._space) if routing_is_on() else []
        scorers = make_scorers(self.scoring, next(iter(typical), None))
        scores = scores_served(
            self.best_estimator_, rows, as_array(self.classes_), scorers, self.refit
        )
        return next(iter(scores.values()))

    def _respond(self, method: str, X: Features) -> np.ndarray:
        X, serving = self._inputs(X), cast(Serving, self._serving)
        return serving.respond(self.best_estimator_, method, X, as_array(self.classes_))

    def _inputs(self, X: Features) -> Features:
        if self._serving is None:  # check_is_fitted would add 10% to a quick predict
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        if self._step_watch is not None:
            self._step_watch.check()
        return self._serving.inputs(X, vars(self).get("n_features_in_"))

    def _refuse_unrequested(self, method: str, metadata: Metadata) -> None:
        if routing_is_on() and metadata:
            process_routing(self, method, **metadata)

    @property
    def _space(self) -> SearchSpace:
        return SearchSpace(self.estimators, self.param_grid, self.preprocessor)

    def get_params(self, deep: bool = True) -> Params:
        """The parameters; with `deep`, also each candidate's, under its name.

        Returns
        -------
        params : dict
        """
        params = super().get_params(deep=deep)
        if not deep:
            return params
        for name, estimator in self._space.named():
            if is_estimator(estimator) and name not in params:
                params[name] = estimator
                params |= {f"{name}__{key}": value for key, value in estimator.get_params().items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Set parameters. `name=` replaces a candidate and `name__key=` sets one of its own.

        Returns
        -------
        self
        """
        remaining: Params = dict(params)
        self.estimators = remaining.pop("estimators", self.estimators)
        own = self.get_params(deep=False)
        for name, _ in self._space.named():
            if name in remaining and name not in own:
                self.estimators = self._space.replaced(name, remaining.pop(name))
        return super().set_params(**remaining)

    def get_metadata_routing(self) -> MetadataRouter:
        """Fit parameters go to the candidates, the preprocessor, the scorers and the splitter.

        Returns
        -------
        routing : MetadataRouter
        """
        own = BaseEstimator.get_metadata_routing(self)
        if "sample_weight" in own.fit.requests:  # a subclass's fit may not name it
            own.fit.add_request(param="sample_weight", alias=UNUSED)  # we only pass weights on
        router = MetadataRouter(owner=type(self).__name__).add_self_request(own)
        typical = typical_estimators(self._space)
        for position, estimator in enumerate(typical):
            mapping = MethodMapping().add(caller="fit", callee="fit")
            router.add(method_mapping=mapping, **{f"estimator{position or ''}": estimator})
        for position, scorer in enumerate(make_scorers(self.scoring, next(iter(typical), None))):
            mapping = MethodMapping().add(caller="fit", callee="score")
            mapping.add(caller="score", callee="score")
            router.add(method_mapping=mapping, **{f"scorer{position or ''}": scorer.function})
        if callbacks := routed_callbacks(self):
            mapping = MethodMapping().add(caller="fit", callee="on_fit_task_begin")
            mapping.add(caller="fit", callee="on_fit_task_end")
            router.add(method_mapping=mapping, callback=callbacks)
        mapping = MethodMapping().add(caller="fit", callee="split")
        return router.add(method_mapping=mapping, splitter=self.cv)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._serving is None:
            traits = combined_traits(typical_estimators(self._space))
        else:
            traits = self._serving.traits
        for path, value in traits.items():
            group, _, name = path.rpartition(".")
            setattr(getattr(tags, group) if group else tags, name, value)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._serving is not None

    def __sklearn_clone__(self) -> Self:
        duplicate = super().__sklearn_clone__()
        nesting = around_clone(self._nesting)
        if nesting is not None:
            duplicate._nesting = nesting
        return duplicate

    def __getstate__(self) -> Params:
        return to_stored(super().__getstate__())

    def __setstate__(self, state: Params) -> None:
        super().__setstate__(from_stored(state))

    def _sk_visual_block_(self) -> object:
        if self._serving is not None:
            name = f"best_estimator_: {shorten(self.best_name_, 60)}"
            return diagram([self.best_estimator_], [name])
        names, estimators = [], []
        for name, estimator in self._space.named():
            if is_active(self.preprocessor):
                estimator = Pipeline([(PREPROCESSOR, self.preprocessor), (name, estimator)])
            names.append(name)
            estimators.append(estimator)
        return diagram(estimators, names)


def _warn_if_withheld(certificate: Certificate, stacklevel: int) -> None:
    if certificate.withheld:
        message = f"The bounds are withheld: {certificate.withheld}"
        warnings.warn(message, CertificateWithheldWarning, stacklevel=stacklevel)


def _nest(candidate: Candidate, told: Enclosure) -> Candidate:
    """Tell the selectors inside a candidate that we will pick among their certificates."""
    inner = [part for part in candidate.parts if isinstance(part, ValidationSelectorClassifier)]
    for selector in inner:
        selector._nesting = told
    # Only in its own Pipeline's `fit` can a selector take the steps before it as its preprocessor.
    return replace(candidate, fits_whole=True) if inner else candidate
