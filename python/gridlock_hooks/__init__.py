"""Prepares each GPU package for a check as it is imported. Any other import costs one lookup."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow down every start of Python
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Each has before_import() and after_import(module).
HOOKS = {
    "cupy": "for_cupy",
    "numba.cuda": "for_numba",
    "torch": "for_torch",
    "triton": "for_triton",
}


class HookedLoader:
    def __init__(self, loader: Loader, hooks: str) -> None:
        self.loader = loader
        self.hooks = hooks

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        hooks = importlib.import_module(f"{__name__}.{self.hooks}")
        importlib.import_module(f"{__name__}.process").enter()
        hooks.before_import()
        self.loader.exec_module(module)
        hooks.after_import(module)


def add_pytest_plugin() -> None:
    plugin, others = f"{__name__}.pytest_plugin", os.environ.get("PYTEST_PLUGINS")
    os.environ["PYTEST_PLUGINS"] = f"{others},{plugin}" if others else plugin


class Finder:
    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "_pytest":
            add_pytest_plugin()
        if name not in HOOKS or name in self.searching:
            return None
        self.searching.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path)
            spec = next(filter(None, specs), None)
        finally:
            self.searching.remove(name)
        if spec is not None and spec.loader is not None:
            spec.loader = HookedLoader(spec.loader, HOOKS[name])  # type: ignore[assignment]
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder())
