"""Python imports this as it starts, because `gridlock check` puts its folder on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys

import gridlock_hooks


def _run_shadowed_module() -> None:
    """The installation or the user may have a sitecustomize too."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


gridlock_hooks.install()
_run_shadowed_module()
