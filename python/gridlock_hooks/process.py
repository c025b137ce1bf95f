"""This process's part in the check: see src/api/python."""

import atexit
import ctypes
import faulthandler
import functools
import multiprocessing.process
import os
import signal
import threading
from typing import Any, NoReturn

from .settings import LIBRARIES


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(LIBRARIES / "libgridlock_python.so"))
    pointer = ctypes.c_void_p
    loaded.gridlock_operate.argtypes = [ctypes.c_char_p, pointer, pointer, ctypes.c_size_t]
    loaded.gridlock_operate.restype = ctypes.c_bool
    loaded.gridlock_bytes_at.argtypes = [pointer]
    loaded.gridlock_bytes_at.restype = pointer
    return loaded


def refuse(reason: str) -> NoReturn:
    """Ends the check with exit 2."""
    library().gridlock_refuse(reason.encode())
    raise AssertionError(reason)


def finish_when_terminated() -> None:
    """A pool ends its workers with SIGTERM, which may also come as one is exiting."""
    atexit.register(library().gridlock_finish)

    def finish(number: int, _: object) -> None:
        library().gridlock_finish()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, finish)
        library().gridlock_repeat_signal(signal.SIGTERM)


def finish_without_exit_handlers() -> None:
    """The children of multiprocessing skip them, and their queued work would go unchecked."""
    process: Any = multiprocessing.process.BaseProcess
    usual_exit, usual_start = os._exit, process._bootstrap

    def finish_and_exit(status: int) -> NoReturn:
        library().gridlock_finish()
        usual_exit(status)

    def start(*arguments: object, **options: object) -> object:
        finish_when_terminated()
        return usual_start(*arguments, **options)

    os._exit, process._bootstrap = finish_and_exit, start
    if multiprocessing.parent_process() is not None:
        finish_when_terminated()


@functools.cache
def enter() -> None:
    """For a process that imports a GPU package."""
    channel = (ctypes.c_int * 2)()
    library().gridlock_enter_python(channel)
    faulthandler.register(channel[0], channel[1], all_threads=False)
    finish_without_exit_handlers()
