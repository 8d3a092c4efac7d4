"""Certifying the model that predicts, on test rows that its search never saw."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._certificate import Certificate, weaker, withhold
from .._certify import certify_outputs
from .._certify.rows import gaps
from .._certify.tables import check_same_order
from .._inputs.data import passed
from .._inputs.estimators import Classifier, Features, Params
from .._inputs.rows import Rows, count_rows, private_copy
from .._labels import Labels, as_array, as_column, check_same_kind, distinct
from .._metrics import metric_for
from .._model.responses import conform, known_classes
from .._model.scorers import Scorer
from .._model.serving import scores_served
from .._private import scorer_parts, take
from .._validity.fitted_rows import review_test_rows
from ..bounds.arguments import Positions
from .traces import groups_flaw


def rival_with_rows(against: Any, X: Features, traces: Params) -> tuple[Classifier, Features]:
    """The model that `against` names, and the test rows as it takes them."""
    is_pair = isinstance(against, tuple) and len(against) == 2
    model, rows = against if is_pair else (against, X)
    if not hasattr(model, "predict"):
        raise TypeError(f"against must be a fitted classifier; got {model!r}.")
    if not is_pair and traces.get("follows_steps"):
        raise ValueError(
            "X_test has passed the steps before the selector, which the other model may not "
            "expect. Pass against=(model, rows), with the test rows as that model takes them."
        )
    check_same_order(X_test=X, against=rows)
    return model, rows


def certify_on_test_rows(
    models: Mapping[str, tuple[Classifier, Features]],
    X: Features,
    y: ArrayLike,
    per_row: Params,
    scorers: Sequence[Scorer],
    classes: Labels,
    traces: Params,
    options: Params,
) -> Certificate:
    """`models` are the one that predicts and then any rival, each with `X` as it takes it.

    `scorers` has the picking one first, `per_row` holds `groups`, `sample_weight` and `by`, and
    `options` are the selector's parameters, with `weight_cap`.
    """
    labels = as_column(y, "y_test")
    if (n_rows := count_rows(X) or len(X)) != len(labels):
        raise ValueError(f"X_test and y_test have {n_rows} and {len(labels)} rows.")
    check_same_order(X_test=X, y_test=y, **per_row)
    labelled = np.flatnonzero(~gaps(labels))
    if not labelled.size:
        raise ValueError("y_test has only missing labels (None, NaN or infinity). Label its rows.")
    known = as_array(labels[labelled].tolist())
    check_same_kind(known, "y_test", classes, "the training y")
    (served, _), *_ = models.values()
    scorers = [_as_fit_names_it(own, classes) for own in scorers]
    _check_new_labels(known, classes, scorers)
    classes = distinct(np.concatenate([classes, known]))  # a new class is always predicted wrongly
    for scorer in [own for own in scorers[1:] if _method_for(own, served) is None]:
        scorers.remove(scorer)
        message = f"The scorer {scorer.name} is left out: the model lacks the method that it needs."
        warnings.warn(message, UserWarning, stacklevel=3)
    outputs = {name: _outputs(*model, scorers, classes) for name, model in models.items()}
    groups, weights = per_row["groups"], per_row["sample_weight"]
    required = options["require"] or {}
    if weights is None and (weighted := required.keys() & traces.get("weighted", ())):
        raise ValueError(
            f"fit had weights, so require is about weighted {min(weighted)}. Pass the test rows' "
            "sample_weight. To count them alike, pass ones and weight_cap=1."
        )
    metrics: Params = {scorer.name: scorer.function for scorer in scorers}
    metrics.setdefault("accuracy", "accuracy")

    def score_unbounded(name: str) -> dict[str, tuple[float, ...]]:
        scorer = [scorer for scorer in scorers if scorer.name == name]
        refit = options["refit"] if len(scorers) == 1 else None  # it may name a key of a dict
        scores = []
        for model, inputs in models.values():
            rows = Rows(private_copy(inputs), labels, per_row=passed({"sample_weight": weights}))
            scores.append(scores_served(model, rows, classes, scorer, refit))
        return {key: tuple(own[key] for own in scores) for key in scores[0]}

    weight_cap = options["weight_cap"]
    if weight_cap is None and weights is not None:
        weight_cap = traces.get("weight_cap")

    def issued(rows: Positions | None) -> Certificate:
        def cut(values: Any) -> Any:
            return values if rows is None or values is None else take(values, rows)

        return certify_outputs(
            cut(y),
            {name: {key: cut(own[key]) for key in own} for name, own in outputs.items()},
            metrics,
            delta=options["delta"],
            pick=0,
            against=1 if len(models) > 1 else None,
            labels=classes,
            weight_cap=weight_cap,
            unweighted=required.keys() & traces.get("unweighted", ()),
            on_test_rows=True,
            score_unbounded=score_unbounded,
            **{name: cut(values) for name, values in per_row.items()},
        )

    certificate = replace(issued(None), requirements=tuple(required.items()))
    is_guessed = len(labelled) < len(labels)
    if is_guessed:  # models agree most on the rows that they were fitted on, so check those too
        guesses = next(iter(outputs.values()))["predict"].astype(object)
        guesses[labelled] = known
        known = as_array(guesses.tolist())
    copies, flaw = review_test_rows(
        traces.get("rows"),
        X,
        known,
        groups is not None,
        options.get("feature_names_in_"),
        is_guessed,
        traces.get("other_rows", ()),
    )
    if flaw := flaw or groups_flaw(traces, groups):
        return withhold(certificate, flaw)
    for suspects in copies:
        kept = np.flatnonzero(~suspects)
        certificate = weaker(certificate, issued(kept), int(suspects.sum()))
    return certificate


def _outputs(
    model: Classifier, X: Features, scorers: Sequence[Scorer], classes: Labels
) -> dict[str, np.ndarray]:
    """What the scorers ask of the model, with a column for each class."""
    methods = {"predict"}
    for scorer in scorers:
        if (method := _method_for(scorer, model)) is None:
            raise ValueError(
                f"The scorer {scorer.name} needs probabilities or scores, which "
                f"{type(model).__name__} does not give. Wrap it in CalibratedClassifierCV."
            )
        methods.add(method)
    known = as_array(known_classes(model, classes))
    check_same_kind(known, f"The classes_ of {type(model).__name__}", classes, "the training y")
    outputs = {}
    for method in methods:
        output = as_array(getattr(model, method)(private_copy(X)))
        outputs[method] = conform(method, output, known, classes)
    return outputs


def _check_new_labels(labels: Labels, classes: Labels, scorers: Sequence[Scorer]) -> None:
    new = distinct(labels[~np.isin(labels, classes)])
    for scorer in scorers if new.size else ():
        try:
            metric_for(scorer.function, distinct(np.concatenate([classes, new])))
        except ValueError as error:
            raise ValueError(
                f"y_test has the labels {new[:10].tolist()}, which the training y lacks, and "
                f"which {scorer.name} cannot score. Correct those rows, or leave them out."
            ) from error


def _as_fit_names_it(scorer: Scorer, classes: Labels) -> Scorer:
    metric = None if scorer.is_named else metric_for(scorer.function, classes)
    return scorer if metric is None else replace(scorer, name=metric.name)


def _method_for(scorer: Scorer, model: Classifier) -> str | None:
    found = scorer_parts(scorer.function)
    methods = ("predict",) if found is None else found[3]
    return next((method for method in methods if hasattr(model, method)), None)
