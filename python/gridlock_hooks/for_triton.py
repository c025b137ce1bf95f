"""Triton compiles as it would for an H100, but stops at the PTX."""

import importlib
import os
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .settings import LIBRARIES, require_version, use_own_cache


def before_import() -> None:
    use_own_cache("TRITON_CACHE_DIR")
    os.environ["TRITON_LIBCUDA_PATH"] = str(LIBRARIES)
    os.environ.pop("TRITON_DISABLE_LINE_INFO", None)


def after_import(triton: ModuleType) -> None:
    require_version("Triton", triton.__version__, (3, 4), 4)
    backend = importlib.import_module("triton.backends.nvidia.compiler").CUDABackend
    usual_key = backend.hash
    # A program may choose a cache of its own, where a real run must not find this.
    backend.hash = lambda self: f"{usual_key(self)}-gridlock"
    backend.make_cubin = lambda self, ptx, *_: ptx.encode() + b"\0"

    def time_one_run(
        run: Callable[[], object],
        warmup: int = 0,
        rep: int = 0,
        grad_to_none: object = None,
        quantiles: Sequence[float] | None = None,
        return_mode: str = "mean",
    ) -> Any:
        """Autotuning then runs, and so checks, each configuration once."""
        cuda = triton.runtime.driver.active.get_device_interface()
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        start.record()
        run()
        end.record()
        cuda.synchronize()
        time = start.elapsed_time(end)
        if quantiles is not None and len(quantiles) > 1:
            return [time] * len(quantiles)
        return [time] if return_mode == "all" else time

    triton.testing.do_bench = time_one_run
