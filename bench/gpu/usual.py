#!/usr/bin/env python3
"""Compares what faulty cases print on this machine's GPU with what `--gpu all` says of hopper.

Every `while` loop is bounded first, so that no case can hang the GPU. Prints a Markdown table.
"""

import argparse
import json
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("answers", "core", "forum", "github", "verdicts")
RUNS = 10
BOUND = "#define while(...) for (int spins = 0; spins < 1 << 14 && (__VA_ARGS__); ++spins)\n"
# Faults whose harm depends on timing inside one kernel.
CHOSEN = re.compile(r"// expect: (data-race(?! stream-order)|volatile-race|hang no-progress)")
# Waits in PTX and `for` loops with no step, which the macro can't bound; and other architectures.
UNSAFE = re.compile(r"barrier\.sync|bar\.sync|!done|for \(.*; ?\)|^// flags:", re.M)


def cases() -> list[Path]:
    files = [file for name in FOLDERS for file in (ROOT / "tests/cases" / name).glob("*.cu")]
    texts = {file: file.read_text() for file in sorted(files)}
    return [file for file, text in texts.items() if CHOSEN.search(text) and not UNSAFE.search(text)]


def build(case: Path, folder: Path) -> Path:
    head, include, rest = case.read_text().rpartition("#include")
    header, _, body = rest.partition("\n")
    source, program = folder / case.name, folder / case.stem
    source.write_text(f"{head}{include}{header}\n{BOUND}{body}")
    subprocess.run(["nvcc", "-arch=sm_90", "-lineinfo", source, "-o", program], check=True)
    return program


def on_gpu(program: Path) -> int:
    """How many of the runs print "wrong"."""
    runs = (subprocess.run([program], capture_output=True, text=True) for _ in range(RUNS))
    return sum(run.stdout.split()[-1] == "wrong" for run in runs)


def on_model(program: Path, gridlock: Path) -> str:
    report = program.with_suffix(".json")
    command = [gridlock, "check", "--gpu", "all", "--json", report, program]
    subprocess.run(list(map(str, command)), capture_output=True)
    rows = json.loads(report.read_text())["gpus"]
    return str(next(row["last_line"] for row in rows if row["gpu"] == "hopper"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridlock", type=Path, default=ROOT / "build/bin/gridlock")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        programs = list(pool.map(lambda case: build(case, Path(folder)), cases()))
        outcomes = pool.map(lambda program: on_model(program, options.gridlock), programs)
        print(f"| Case | Wrong on the GPU, of {RUNS} | Usual outcome | Agrees |")
        print("| --- | --- | --- | --- |")
        agreeing = 0
        # One at a time, so that no run disturbs another's timing.
        for program, outcome in zip(programs, list(outcomes), strict=True):
            wrong = on_gpu(program)
            agrees = (2 * wrong > RUNS) == (outcome == "wrong")
            agreeing += agrees
            print(f"| `{program.name}` | {wrong} | {outcome} | {'yes' if agrees else 'no'} |")
        print(f"\n{agreeing} of {len(programs)} agree.")


if __name__ == "__main__":
    main()
