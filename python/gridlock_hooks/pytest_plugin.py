"""Checks each test's work before the next test starts. With --gridlock, an error fails its test."""

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


class Failures:
    """What the command has found, by test. It adds a name and a text for each, NUL after both."""

    def __init__(self) -> None:
        self.path = Path(os.environ["GRIDLOCK_RUN"]) / "failed-tests"
        self.bytes_read = 0

    def take(self, test: str) -> str:
        with self.path.open("a+b") as file:
            file.seek(self.bytes_read)
            fields = file.read().split(b"\0")[:-1]
        pairs = list(zip(fields[::2], fields[1::2], strict=False))
        self.bytes_read += sum(len(name) + len(text) + 2 for name, text in pairs)
        return os.fsdecode(b"".join(text for name, text in pairs if name == os.fsencode(test)))


FAILURES = Failures()
# A child may have another PYTHONPATH. If it has this one, it adds the plugin by itself.
os.environ["PYTEST_PLUGINS"] = os.environ["PYTEST_PLUGINS"].removesuffix(__name__).rstrip(",")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[misc]
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    if process := sys.modules.get("gridlock_hooks.process"):
        # pytest has taken the name away by the end of a teardown.
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTEST_CURRENT_TEST", f"{item.nodeid} ({call.when})")
            process.library().gridlock_catch_up()
    report = (yield).get_result()
    if item.config.getoption("gridlock", False) and (text := FAILURES.take(item.nodeid)):
        report.longrepr = text + (report.longreprtext if report.failed else "")
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)
