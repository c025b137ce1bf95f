"""Fails unless two platforms saved the same results, within the errors that OpenCL allows.

Usage: compare_results.py RESULTS.npz REFERENCE.npz
"""

import sys

import numpy as np

ULPS = 32  # the widest bound of the specification is 16, and both sides may err
ROUGH = ("native_", "half_", "fast_")


def agree(name, got, want):
    if not np.issubdtype(want.dtype, np.floating):
        return got == want
    limits = np.finfo(want.dtype)
    if any(prefix in name for prefix in ROUGH):
        return np.isclose(got, want, rtol=1e-3, atol=1e-3, equal_nan=True)
    # Subnormal results may be flushed.
    return np.isclose(got, want, rtol=ULPS * limits.eps, atol=limits.tiny, equal_nan=True)


def main():
    results, reference = np.load(sys.argv[1]), np.load(sys.argv[2])
    differences = 0
    for name in reference.files:
        got, want = np.atleast_1d(results[name], reference[name])
        wrong = np.flatnonzero(~agree(name, got, want))[:4]
        if wrong.size > 0:
            print(f"{name} at {wrong} is {got[wrong]}, not {want[wrong]}")
            differences += 1
    print(f"{len(reference.files)} results, {differences} differ")
    return 0 if reference.files and differences == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
