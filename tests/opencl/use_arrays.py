"""Saves the results of PyOpenCL's own kernels: arrays, reductions, scans and what builds on them.

Usage: use_arrays.py RESULTS.npz
"""

import sys

import numpy as np
import pyopencl as cl
from pyopencl import algorithm, array, clmath
from pyopencl.scan import InclusiveScanKernel


def main():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    random = np.random.default_rng(0)
    numbers = array.to_device(queue, random.integers(-1000, 1000, 20_011, np.int32))
    reals = array.to_device(queue, random.uniform(0.5, 2, 20_011))
    kept, count, _ = algorithm.copy_if(numbers, "ary[i] > 500")
    results = {
        "elementwise": clmath.sqrt(reals * reals + 1),
        "sum": array.sum(numbers),
        "dot": array.dot(reals, reals),
        "scan": InclusiveScanKernel(queue.context, np.int32, "a + b", "0")(numbers.copy()),
        "copy_if": kept[: int(count.get())],
    }
    np.savez(sys.argv[1], **{name: values.get() for name, values in results.items()})


if __name__ == "__main__":
    main()
