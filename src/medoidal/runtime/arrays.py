"""Array types and small array idioms that every layer shares."""

import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[Any]
"""float64, or float32 where a space searches in single precision."""
Indices = NDArray[Any]
"""np.intp: any other integer type would compile each kernel again."""

_per_thread = threading.local()
_LARGEST_SCRATCH = 1 << 22

# Until it has seen one large block freed, glibc hands each freed array back to the system, and a third of a small fit
# goes on page faults. This block is never touched, so it costs nothing.
np.empty(31 << 20, np.uint8)


def aligned(size: int, dtype: DTypeLike) -> Array:
    """Return an empty array that starts on a cache line, so that no vector of it straddles two."""
    raw = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start - 64].view(dtype)


def scratch(size: int, dtype: DTypeLike) -> Array:
    """Return this thread's buffer, valid until its next call. Fresh pages would cost more than the distances."""
    needed = size * np.dtype(dtype).itemsize
    if needed > _LARGEST_SCRATCH:
        return np.empty(size, dtype)
    if not hasattr(_per_thread, "buffer"):
        _per_thread.buffer = aligned(_LARGEST_SCRATCH, np.uint8)
    return _per_thread.buffer[:needed].view(dtype)


def read_only(array: Array) -> Array:
    """Return a read-only view, so that writable, read-only and memory-mapped input share one compilation."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


def starts_of(counts: Array) -> Indices:
    """Return the bounds of consecutive groups of the given sizes: one more entry than groups."""
    starts = np.zeros(len(counts) + 1, counts.dtype)
    np.add.accumulate(counts, out=starts[1:])
    return starts


def order_by(labels: Indices, n_labels: int) -> Indices:
    """Return the stable order of `labels`. NumPy sorts 8-bit and 16-bit keys by radix, in linear time."""
    return labels.astype(np.min_scalar_type(n_labels)).argsort(kind="stable")


def group(labels: Indices, n_labels: int) -> tuple[Indices, Indices]:
    """Return positions ordered by label, and the bounds of each label's run among them."""
    return order_by(labels, n_labels), starts_of(np.bincount(labels, minlength=n_labels))


def weighted_sum(weights: Floats, values: Floats) -> float:
    """Sum `weights * values` without BLAS, whose result would depend on its thread count."""
    return float(np.einsum("i,i->", weights, values))


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into nearly equal slices of at most `step`."""
    count = -(-length // max(step, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
