"""Numba links through nvJitLink, which hands over PTX. It only has to be asked for lines."""

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

from .settings import require_version, use_own_cache


def before_import() -> None:
    use_own_cache("NUMBA_CACHE_DIR")
    sys.modules["numba"].core.config.reload_config()


def after_import(cuda: ModuleType) -> None:
    version = getattr(sys.modules.get("numba_cuda"), "__version__", "0.0 (built into Numba)")
    require_version("Numba-CUDA", version, (0, 20), 1)
    dispatcher = importlib.import_module("numba.cuda.dispatcher").CUDADispatcher
    start = dispatcher.__init__

    @functools.wraps(start)
    def start_with_lines(self: Any, *arguments: Any, **options: Any) -> None:
        start(self, *arguments, **options)
        if not self.targetoptions.get("debug"):
            self.targetoptions["lineinfo"] = True

    dispatcher.__init__ = start_with_lines
