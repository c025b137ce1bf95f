"""Three tests that pass, two of which race. They are run under `pytest --gridlock`."""

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def reverse(values, WAITS: tl.constexpr):
    at = tl.arange(0, 128)
    tl.store(values + at, at)
    if WAITS:
        tl.debug_barrier()
    tl.store(values + 128 + at, tl.load(values + 127 - at))


@pytest.mark.parametrize("name", ["first", "clean", "again"])
def test_reverse(name):
    reverse[(1,)](torch.zeros(256, dtype=torch.int32, device="cuda"), name == "clean")
