"""Where gridlock's files are, and which versions of a package it can serve."""

import fcntl
import functools
import os
import re
from pathlib import Path

LIBRARIES = Path(__file__).absolute().parents[2]
COMMAND = LIBRARIES.parents[1] / "bin/gridlock"


@functools.cache
def cache_folder() -> Path:
    """It is one entry of the build cache, and is locked there until this process ends."""
    folder = Path(os.environ["GRIDLOCK_PYTHON_CACHE"])
    folder.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
    os.utime(folder)
    return folder


def use_own_cache(variable: str) -> None:
    """What is compiled for a check holds PTX in place of machine code, so it is kept apart."""
    os.environ[variable] = str(cache_folder() / variable.lower())


def require_version(package: str, version: str, least: tuple[int, int], below: int) -> None:
    numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if not least <= numbers < (below,):
        from . import process

        process.refuse(
            f"{package} {version} is not supported; gridlock serves versions from "
            f"{least[0]}.{least[1]} on, and below {below}"
        )
