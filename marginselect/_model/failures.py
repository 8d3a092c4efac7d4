"""An exception raised by a candidate, in a form that can travel from any worker."""

import pickle
import traceback
from dataclasses import dataclass


@dataclass(frozen=True)
class Failure:
    summary: str
    details: str
    error: Exception

    @classmethod
    def of(cls, error: Exception) -> Failure:
        summary = f"{type(error).__name__}: {error}"
        failure = cls(summary, "".join(traceback.format_exception(error)), error)
        error.__traceback__ = error.__cause__ = error.__context__ = None  # these hold on to data
        return failure

    def __reduce__(self) -> tuple[object, ...]:
        try:
            pickle.loads(pickle.dumps(self.error))
        except Exception:
            return _rebuild, (self.summary, self.details, type(self.error), str(self.error))
        return Failure, (self.summary, self.details, self.error)

    def to_raise(self, context: str) -> Exception:
        self.error.add_note(f"{context}\n{self.details}")
        return self.error


def _rebuild(summary: str, details: str, kind: type[Exception], message: str) -> Failure:
    """With an exception of this kind, whatever its constructor and its `__str__` expect."""
    while kind.__str__ is not BaseException.__str__:
        kind = next(base for base in kind.__bases__ if issubclass(base, Exception))
    return Failure(summary, details, kind.__new__(kind, message))
