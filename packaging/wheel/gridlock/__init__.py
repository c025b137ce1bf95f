"""The wheel's package. Its folder is an installation of gridlock, with bin and lib."""

import os
import sys
from pathlib import Path

COMMAND = Path(__file__).parent / "bin/gridlock"


def main() -> None:
    os.execv(COMMAND, ["gridlock", *sys.argv[1:]])
