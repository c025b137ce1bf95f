"""The model GPU's side of an operator that runs on the CPU: see src/api/python."""

import ctypes
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .process import library


class Box(NamedTuple):
    """Bytes in rows and slices."""

    address: int
    width: int
    height: int
    row_pitch: int
    depth: int
    slice_pitch: int
    writes: bool


def boxes_of(
    address: int, item_bytes: int, shape: Sequence[int], strides: Sequence[int], writes: bool
) -> Iterator[Box]:
    """Exactly the bytes of a strided array, so that views of one array may interleave."""
    if 0 in shape:
        return
    axes = [(1, item_bytes)]  # pitch and count, the finest first
    for stride, count in sorted(zip(strides, shape, strict=True)):
        pitch, (last_pitch, last_count) = stride * item_bytes, axes[-1]
        if pitch == last_pitch * last_count:
            axes[-1] = (last_pitch, last_count * count)
        elif pitch != 0 and count != 1:
            axes.append((pitch, count))
    (_, width), *axes = axes + [(0, 1)] * 2
    # A box takes the two longest axes, and each place on the others gets a box of its own.
    axes.sort(key=lambda axis: -axis[1])
    (row_pitch, height), (slice_pitch, depth) = axes[:2]
    for offsets in itertools.product(*([i * pitch for i in range(n)] for pitch, n in axes[2:])):
        yield Box(address + sum(offsets), width, height, row_pitch, depth, slice_pitch, writes)


def operate(name: str, stream: int, boxes: Sequence[Box]) -> None:
    """States an operator's accesses. The caller may make them once this returns."""
    numbers = (ctypes.c_uint64 * (len(boxes) * len(Box._fields)))(*itertools.chain(*boxes))
    if not library().gridlock_operate(name.encode(), stream, numbers, len(boxes)):
        raise RuntimeError(f"CUDA error: {name} failed; an earlier kernel may have faulted")


def bytes_at(address: int) -> int:
    return int(library().gridlock_bytes_at(address))
