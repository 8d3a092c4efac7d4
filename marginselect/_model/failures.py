"""An exception raised by a candidate, in a form that can travel from any worker."""

import pickle
import pkgutil
import traceback
from contextlib import suppress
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
            # By name, since a class that came back by value would overwrite the user's own.
            names = [f"{kind.__module__}:{kind.__qualname__}" for kind in type(self.error).__mro__]
            return _rebuild, (self.summary, self.details, names, str(self.error))
        return Failure, (self.summary, self.details, self.error)

    def to_raise(self, context: str) -> Exception:
        self.error.add_note(f"{context}\n{self.details}")
        return self.error


def _rebuild(summary: str, details: str, names: list[str], message: str) -> Failure:
    """With an exception of the first kind that exists here and needs nothing but a message."""
    for name in names:
        with suppress(ImportError, AttributeError, ValueError):
            kind = pkgutil.resolve_name(name)
            if issubclass(kind, Exception) and kind.__str__ is BaseException.__str__:
                break
    return Failure(summary, details, kind.__new__(kind, message))
