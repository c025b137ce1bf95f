"""Faults that an allocator or an operator could hide. The first argument names one."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target):
    at = tl.arange(0, 128)
    tl.store(target + at, 2 * tl.load(source + at))  # <- reused_block


def side_stream():
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    return torch.cuda.stream(stream)


def operator_races_with_kernel(x):
    with side_stream():
        x.add_(1)  # <- operator_races_with_kernel
    double[(1,)](x, torch.empty_like(x))


def operator_waits_for_nothing(x):
    with side_stream():
        x.add_(1)  # <- operator_waits_for_nothing
    x.sum()


def freed_while_in_use(x):
    scratch = x + 1
    with side_stream():
        x.add_(scratch)  # <- freed_while_in_use
    del scratch


def reused_block(x):
    torch.ones_like(x)
    double[(1,)](torch.empty_like(x), x)


def cupy_overrun(_):
    import cupy

    clear = cupy.RawKernel('extern "C" __global__ void k(int* x) { x[threadIdx.x] = 0; }', "k")
    clear((1,), (32,), (cupy.empty(31, cupy.int32),))


def no_twin(x):
    torch.ops.aten._fused_dropout(x, 0.5)  # <- no_twin


values = torch.ones(128, device="cuda")
globals()[sys.argv[1]](values)
torch.cuda.synchronize()
