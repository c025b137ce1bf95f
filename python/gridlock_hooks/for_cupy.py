"""CuPy compiles through NVRTC, which already hands over PTX with lines."""

from types import ModuleType

from .settings import require_version, use_own_cache


def before_import() -> None:
    use_own_cache("CUPY_CACHE_DIR")


def after_import(cupy: ModuleType) -> None:
    require_version("CuPy", cupy.__version__, (13, 0), 15)
    # Its pool would hide the bounds and the lifetime of each array.
    cupy.cuda.set_allocator(cupy.cuda.malloc_async)
