"""CuPy compiles through NVRTC, which already hands over PTX with lines."""

import functools
import json
import sys
import tokenize
from pathlib import Path
from types import ModuleType
from typing import Any

from .settings import require_version, use_own_cache


def before_import() -> None:
    use_own_cache("CUPY_CACHE_DIR")


@functools.cache
def text_of(file: str) -> str:
    with tokenize.open(file) as opened:
        return opened.read()


def with_own_lines(source: str) -> str:
    """A kernel that stands word for word in one of the user's files gets the lines of that file."""
    for module in list(sys.modules.values()):
        file = (isinstance(module, ModuleType) and vars(module).get("__file__")) or ""
        if not file.endswith(".py") or "/lib/python3" in file or not Path(file).exists():
            continue
        before, found, _ = text_of(file).partition(source)
        if found:
            line = before.count("\n") + 1
            return f"#line {line} {json.dumps(file, ensure_ascii=False)}\n{source}"
    return source


def after_import(cupy: ModuleType) -> None:
    require_version("CuPy", cupy.__version__, (13, 0), 15)
    # Its pool would hide the bounds and the lifetime of each array.
    cupy.cuda.set_allocator(cupy.cuda.malloc_async)
    usual = cupy.cuda.compiler._compile_module_with_cache

    def compile_with_lines(source: str, *arguments: Any, **options: Any) -> Any:
        return usual(with_own_lines(source), *arguments, **options)

    cupy.cuda.compiler._compile_module_with_cache = compile_with_lines
