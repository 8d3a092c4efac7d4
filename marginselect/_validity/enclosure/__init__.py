"""What encloses a selector while it is fitted: Pipelines, searches and other wrappers.

An outer step has seen the validation rows, an outer search picks among many certificates, and
some wrappers choose the rows or change the predictions. Each would make the bounds false.
"""

from .adoption import failure_flaw
from .step_checks import StepsLeftAlone, check_steps
from .watch import StepWatch
from .wrappers import Enclosure, around_candidates, around_clone, find_enclosure

__all__ = [
    "Enclosure",
    "StepWatch",
    "StepsLeftAlone",
    "around_candidates",
    "around_clone",
    "check_steps",
    "failure_flaw",
    "find_enclosure",
]
