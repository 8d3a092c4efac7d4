"""Racing: stop fitting the candidates that are clearly behind."""

from .folds import race_over_folds
from .rounds import FEWEST_ROWS, race_on_training_rows

__all__ = ["FEWEST_ROWS", "race_on_training_rows", "race_over_folds"]
