"""Each child of multiprocessing leaves a faulty kernel queued. The argument is the start method."""

import multiprocessing
import sys

import cupy

SOURCE = """
extern "C" __global__ void clear(int* x) {
  x[threadIdx.x] = 0;
}
"""
kept = []


def launch(size):
    kept.append(cupy.empty(size, cupy.int32))
    cupy.RawKernel(SOURCE, "clear")((1,), (32,), (kept[-1],))


if __name__ == "__main__":
    context, size = multiprocessing.get_context(sys.argv[1]), int(sys.argv[2])
    child = context.Process(target=launch, args=(32,))
    child.start()
    child.join()
    with context.Pool(1) as pool:  # which ends its worker with a signal
        pool.map(launch, [size])
