"""Numba links through nvJitLink, which hands over PTX. It only has to be asked for lines."""

import functools
import importlib
import sys
import traceback
from types import ModuleType
from typing import Any

from .settings import require_version, use_own_cache


def before_import() -> None:
    use_own_cache("NUMBA_CACHE_DIR")
    sys.modules["numba"].core.config.reload_config()


def name_shared_arrays() -> None:
    """Each gets the symbol that C++ would give to a local static of its variable's name."""
    lowering: Any = importlib.import_module("numba.cuda.cudaimpl")
    usual = lowering._get_unique_smem_id

    def symbol_of_variable(prefix: str) -> str:
        unique = str(usual(prefix))
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_name == "lower_assign":
                name = frame.f_locals["inst"].target.unversioned_name
                if name.isidentifier() and name.isascii():
                    return f"_ZZ{len(unique)}{unique}vE{len(name)}{name}"
        return unique

    lowering._get_unique_smem_id = symbol_of_variable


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
    name_shared_arrays()
