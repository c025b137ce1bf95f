"""`pytest --gridlock` starts the same command again, under `gridlock check`."""

import os
import shlex
import sys
from collections.abc import Generator
from typing import Any

import pytest

from . import COMMAND


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("gridlock")
    group.addoption(
        "--gridlock",
        action="store_true",
        help="run GPU work on gridlock's model GPU, and fail each test that causes an error",
    )
    group.addoption(
        "--gridlock-options",
        default="",
        metavar="OPTIONS",
        help="options of `gridlock check`, as in --gridlock-options='--json report.json'",
    )


# This comes before pytest captures output, and before a conftest.py can look for a GPU.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[misc]
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, None, None]:
    given = early_config.known_args_namespace
    runs_tests = not (given.help or given.collectonly)
    if given.gridlock and runs_tests and "GRIDLOCK_RUN" not in os.environ:
        options = shlex.split(given.gridlock_options)
        sys.stdout.flush()
        os.execv(COMMAND, ["gridlock", "check", *options, sys.executable, *sys.orig_argv[1:]])
    yield
