"""A child is terminated, and the signal does not wake its main thread."""

import multiprocessing
import signal
import threading

from workers import launch


def sleep_through_termination():
    launch(32)

    def terminate():
        signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

    threading.Timer(0.2, terminate).start()
    threading.Event().wait()


if __name__ == "__main__":
    child = multiprocessing.get_context("fork").Process(target=sleep_through_termination)
    child.start()
    child.join(60)
    print(child.exitcode)
    child.kill()
