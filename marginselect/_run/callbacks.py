"""scikit-learn's callbacks, with the tasks that GridSearchCV reports and under its names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.callback import CallbackContext

from .._inputs.candidates import Candidate
from .._inputs.estimators import Estimator
from .._inputs.folds import Fold
from .._inputs.rows import Rows, private_copy
from .._model.outcome import Outcome
from .._model.recipe import Recipe
from .._model.routing import routing_is_on
from .._plan.tasks import Task
from .._private import can_join, has_callbacks, joined, root_context, routed_callbacks
from .fitting import run_task


@dataclass(frozen=True, eq=False)
class CallbackTask:
    """A task in the tree that callbacks see. It is sent to workers, which report their own fits."""

    selector: Estimator
    context: CallbackContext

    @contextmanager
    def reported(self, rows: Rows | None = None, ends_fitted: bool = False) -> Iterator[None]:
        def arguments(hook: str) -> dict[str, object]:
            if rows is None:
                return {"estimator": self.selector}
            keys = set() if routing_is_on() else {"sample_weight"}
            if routing_is_on() and (callbacks := routed_callbacks(self.selector)):
                keys = callbacks.get_metadata_routing().consumes(hook, rows.per_row | rows.shared)
            metadata = rows.arguments({key: key for key in keys})
            # Copies, which are made only if a hook asks for them.
            X, y = rows.features, lambda: private_copy(rows.y)
            return {"estimator": self.selector, "X": X, "y": y, "metadata": metadata}

        self.context.call_on_fit_task_begin(**arguments("on_fit_task_begin"))
        yield
        self.context.call_on_fit_task_end(
            **arguments("on_fit_task_end"), reconstruction_attributes={} if ends_fitted else None
        )

    def search(self, n_fits: int) -> CallbackTask:
        context = self.context.subcontext("search", max_subtasks=n_fits, sequential_subtasks=False)
        return replace(self, context=context)

    @contextmanager
    def fit(
        self, name: str, recipe: Recipe, rows: Rows, task_id: int | None = None, alone: bool = True
    ) -> Iterator[Recipe]:
        """A subtask, and the recipe to use: if it is fitted `alone`, its classifier reports too."""
        subtask = replace(self, context=self.context.subcontext(name, task_id))
        with ExitStack() as stack:
            if alone and can_join(recipe.classifier):
                recipe = replace(recipe, classifier=clone(recipe.classifier))
                stack.enter_context(joined(subtask.context, recipe.classifier, len(recipe.path)))
            with subtask.reported(rows):
                yield recipe

    def run_task(
        self, n_folds: int, task: Task, folds: Mapping[int, Fold], **options: Any
    ) -> list[Outcome]:
        """Candidates that share a fit begin together and end together."""
        name, rows, recipes = "candidate-split-evaluation", folds[task.fold].train, {}
        with ExitStack() as stack:
            for index, recipe in task.recipes.items():
                fit = self.fit(name, recipe, rows, index * n_folds + task.fold, task.rule is None)
                recipes[index] = stack.enter_context(fit)
            return run_task(replace(task, recipes=recipes), folds, **options)


@contextmanager
def root_task(
    selector: Estimator, candidates: Sequence[Candidate], rows: Rows, ends_fitted: bool
) -> Iterator[CallbackTask | None]:
    """The task of a whole `fit`; None if neither the selector nor a candidate has callbacks."""
    estimators = [selector, *(part for candidate in candidates for part in candidate.parts)]
    if not any(map(has_callbacks, estimators)):
        yield None
        return
    with root_context(selector) as context:
        task = CallbackTask(selector, context)
        with task.reported(rows, ends_fitted):
            yield task
