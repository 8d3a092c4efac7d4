"""One file that gives all workers on this machine an object, and one copy of its arrays."""

import io
import mmap
import pickle
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np

_SMALL = 2**16  # bytes, up to which an array is not worth mapping


def write_shared(value: object, path: Path) -> None:
    buffers = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes > _SMALL:
            buffers.append(np.frombuffer(buffer.raw(), np.uint8))
        return buffer.raw().nbytes <= _SMALL

    stream = io.BytesIO()
    _Pickler(stream, protocol=5, buffer_callback=is_small).dump(value)
    joblib.dump((stream.getvalue(), buffers), path)


def read_shared(path: Path) -> Any:
    """Its large arrays are read-only."""
    content, buffers = joblib.load(path, mmap_mode="r")
    return pickle.loads(content, buffers=buffers)


class _Pickler(cloudpickle.Pickler):
    """NumPy hands over the buffers of plain, contiguous arrays only."""

    def reducer_override(self, value: object) -> object:
        if isinstance(value, np.memmap) and isinstance(value.base, mmap.mmap) and value.mode != "c":
            order = "C" if value.flags.c_contiguous else "F"
            return np.memmap, (value.filename, value.dtype, "r", value.offset, value.shape, order)
        if isinstance(value, np.ndarray) and type(value) in (np.ndarray, np.memmap):
            plain = np.asarray(value)
            return (plain if plain.flags.forc else plain.copy("K")).__reduce_ex__(5)
        return super().reducer_override(value)
