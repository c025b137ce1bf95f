#!/usr/bin/env python3
"""Times gridlock, with all checks on, beside its peers. Prints Markdown tables.

Needs what `scripts/setup --tests` installs and builds. Every run must print "ok" and be clean.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
WORKLOADS = ("stencil", "matmul", "histogram", "nbody")
HEAVY = sorted((BENCH / "workloads/heavy").glob("*.cu"))
GROWTH = sorted((BENCH / "workloads/growth").glob("*.cu"))
SANITIZER_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
EVERYDAY = {
    "transpose": "transpose words through a padded tile",
    "sum": "sum words in a shared tree",
    "pixels": "change pixels byte by byte",
    "scatter": "scatter words at random",
}
SYNCHRONIZING = ("locks", "swaps", "union_find", "table", "last_block", "grid_stencil")
POCL = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
# Oclgrind needs seconds for scale 1, where PoCL is too quick to time.
LARGE_SCALE = 20
MILLION = 1 << 20

Row = Sequence[str]


@dataclass(frozen=True)
class Timing:
    kernel_seconds: float
    wall_seconds: float
    peak_mb: float


def time_once(command: Sequence[str], environment: dict[str, str]) -> Timing:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    seconds = re.search(r"^kernel seconds: (\S+)\nok$", output, re.MULTILINE)
    if status != 0 or seconds is None:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return Timing(float(seconds[1]), wall_seconds, usage.ru_maxrss / 1024)


class Bench:
    def __init__(self, gridlock: Path, runs: int, folder: Path) -> None:
        self.gridlock = gridlock
        self.runs = runs
        self.folder = folder

    def median(self, command: Sequence[str], environment: dict[str, str]) -> Timing:
        timings = [time_once(command, environment) for _ in range(self.runs)]
        return Timing(
            statistics.median(timing.kernel_seconds for timing in timings),
            statistics.median(timing.wall_seconds for timing in timings),
            statistics.median(timing.peak_mb for timing in timings),
        )

    def check(
        self,
        program: Path,
        *arguments: int | str,
        jobs: int | None = None,
        flags: Sequence[str] = (),
    ) -> Timing:
        command = [str(self.gridlock), "check", *(["--jobs", str(jobs)] if jobs else [])]
        command += ["-O2"] if program.suffix == ".cu" else []
        command += [*flags, str(program), "--", *map(str, arguments)]
        time_once(command, {})  # so that the compiler's time and memory stay out
        return self.median(command, {})

    def cuda(self, name: str, scale: int, jobs: int | None = None) -> float:
        return self.check(BENCH / f"workloads/{name}.cu", scale, jobs=jobs).kernel_seconds

    def program(self, name: str, *arguments: int | str) -> Timing:
        return self.check(BENCH / f"programs/{name}.cu", *arguments)

    def opencl_host(self, name: str) -> Path:
        host = self.folder / name
        if not host.exists():
            source = BENCH / f"workloads/{name}.cpp"
            subprocess.run(["c++", "-std=c++17", "-O2", source, "-o", host, "-lOpenCL"], check=True)
        return host

    def beside(
        self, peer: str, scale: int, time_peer: Callable[[Path], float], as_speedup: bool
    ) -> Iterator[Row]:
        word = "faster" if as_speedup else "slower"
        yield (
            f"Scale {scale}",
            f"{peer}, s",
            "CUDA, s",
            f"times {word}",
            "OpenCL, s",
            f"times {word}",
        )
        all_ratios = []
        for name in WORKLOADS:
            host = self.opencl_host(name)
            theirs = time_peer(host)
            ours = (self.cuda(name, scale), self.check(host, scale).kernel_seconds)
            ratios = [theirs / seconds if as_speedup else seconds / theirs for seconds in ours]
            all_ratios.append(ratios)
            yield (name, *map(figure, (theirs, ours[0], ratios[0], ours[1], ratios[1])))
        cuda, opencl = map(statistics.geometric_mean, zip(*all_ratios, strict=True))
        yield ("geometric mean", "", "", figure(cuda), "", figure(opencl))

    def oclgrind(self) -> Iterator[Row]:
        def time_peer(host: Path) -> float:
            return self.median(["oclgrind", "--data-races", str(host)], {}).kernel_seconds

        return self.beside("oclgrind --data-races", 1, time_peer, as_speedup=True)

    def pocl(self) -> Iterator[Row]:
        def time_peer(host: Path) -> float:
            return self.median([str(host), str(LARGE_SCALE)], POCL).kernel_seconds

        return self.beside("PoCL", LARGE_SCALE, time_peer, as_speedup=False)

    def openblas(self) -> Iterator[Row]:
        peer = self.folder / "sgemm"
        source = BENCH / "programs/sgemm.cpp"
        subprocess.run(["c++", "-std=c++17", "-O2", source, "-o", peer, "-lopenblas"], check=True)
        # OpenBLAS takes a CPU that is newer than itself for a very old one.
        has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
        theirs = self.median([str(peer)], {"OPENBLAS_CORETYPE": "SkylakeX"} if has_avx512 else {})
        ours = self.check(BENCH / "programs/wgmma.cu", flags=("-arch=sm_90a", "-lcuda"))
        yield ("1024 x 1024 x 1024", "OpenBLAS in f32, s", "wgmma in f16, s", "times slower")
        times = (theirs.kernel_seconds, ours.kernel_seconds)
        yield ("product", *map(figure, times), figure(times[1] / times[0]))

    def cuda_program(self, source: Path) -> Path:
        """The same executable serves a GPU and any gridlock."""
        program = self.folder / source.stem
        if not program.exists():
            flags = ["-O2", "-lineinfo", "-arch=sm_90", "-cudart=shared"]
            subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
        return program

    def sanitizer(self) -> Iterator[Row]:
        yield (
            "Workload",
            "compute-sanitizer's four tools, s",
            "gridlock, s",
            "times faster",
            "gridlock on one job, s",
            "all jobs against one",
        )
        ratios = []
        for program in map(self.cuda_program, HEAVY):
            commands = (["compute-sanitizer", "--tool", t, str(program)] for t in SANITIZER_TOOLS)
            theirs = sum(self.median(command, {}).kernel_seconds for command in commands)
            ours, alone = (self.check(program, jobs=jobs).kernel_seconds for jobs in (None, 1))
            ratios.append((theirs / ours, alone / ours))
            yield (program.name, *map(figure, (theirs, ours, theirs / ours, alone, alone / ours)))
        faster, scaled = map(statistics.geometric_mean, zip(*ratios, strict=True))
        yield ("geometric mean", "", "", figure(faster), "", figure(scaled))

    def against(self, other: Path, programs: dict[str, list[str]]) -> Iterator[Row]:
        yield ("Workload", "the other gridlock, s", "this one, s", "times faster")
        ratios = []
        for name, program in programs.items():
            # In turns, since a shared machine changes its speed.
            pairs = [
                [time_once([str(one), "check", *program], {}) for one in (other, self.gridlock)]
                for _ in range(self.runs)
            ]
            theirs, ours = (
                statistics.median(timing.kernel_seconds for timing in side)
                for side in zip(*pairs, strict=True)
            )
            ratios.append(theirs / ours)
            yield (name, *map(figure, (theirs, ours, theirs / ours)))
        yield ("geometric mean", "", "", figure(statistics.geometric_mean(ratios)))

    def heavy_programs(self) -> dict[str, list[str]]:
        return {source.stem: [str(self.cuda_program(source))] for source in HEAVY}

    def synchronizing_programs(self) -> dict[str, list[str]]:
        program = self.cuda_program(BENCH / "programs/synchronizing.cu")
        return {kernel: [str(program), "--", kernel] for kernel in SYNCHRONIZING}

    def growth(self) -> Iterator[Row]:
        yield ("Workload", "seconds", "at 10 times the work, times as long", "its peak memory, MB")
        for program in map(self.cuda_program, GROWTH):
            small, large = self.check(program, 1), self.check(program, 10)
            longer = large.kernel_seconds / small.kernel_seconds
            yield (program.name, *map(figure, (small.kernel_seconds, longer, large.peak_mb)))

    def scaling(self) -> Iterator[Row]:
        yield ("Workload", "two jobs against one, times faster", "10 times the work, times as long")
        for name in WORKLOADS:
            # In turns, since a shared machine changes its speed.
            once = Bench(self.gridlock, 1, self.folder)
            jobs = statistics.median(
                once.cuda(name, LARGE_SCALE, jobs=1) / once.cuda(name, LARGE_SCALE, jobs=2)
                for _ in range(self.runs)
            )
            yield (name, figure(jobs), figure(self.cuda(name, 50) / self.cuda(name, 5)))

    def sizes(self) -> Iterator[Row]:
        def seconds(name: str, *arguments: int | str) -> float:
            return self.program(name, *arguments).kernel_seconds

        yield ("Measure", "Result")
        base = seconds("touch", MILLION, 10)
        more_threads = seconds("touch", 10 * MILLION, 10) / base
        yield ("10 times the threads", f"{figure(more_threads)} times as long")
        more_launches = seconds("touch", MILLION, 100) / base
        yield ("10 times the launches", f"{figure(more_launches)} times as long")
        for megabytes in (64, 1024):
            peak = self.program("touch", MILLION, 1, megabytes // 4).peak_mb
            yield (f"peak memory: a million threads touch {megabytes} MB", f"{peak:.0f} MB")
        for blocks in (132, 264, 528):
            taken = seconds("grid_barriers", blocks, 1000)
            yield (f"1,000 grid barriers, {blocks} blocks of 256 threads", f"{figure(taken)} s")
        launches = 100_000
        microseconds = seconds("empty_launches", launches) / launches * 1e6
        yield ("an empty launch, with 1 GB allocated", f"{figure(microseconds)} µs")
        small = self.program("touch", 1024, 1).wall_seconds
        yield ("a small built program, start to end", f"{figure(small)} s")
        yield ("CUB radix sort, 2^22 keys", f"{figure(seconds('cub_sort_scan', 'sort'))} s")
        yield ("CUB scan, 2^22 keys", f"{figure(seconds('cub_sort_scan', 'scan'))} s")
        yield ("stencil, 4 steps on 4096 x 4096", f"{figure(seconds('large_stencil'))} s")
        for kernel, label in EVERYDAY.items():
            yield (f"{label}, 2^24 of them", f"{figure(seconds('everyday', kernel))} s")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(rows: Iterator[Row]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if number == 0:
            print("|" + " --- |" * len(row))
    print()


def main() -> None:
    tables = {
        "oclgrind": Bench.oclgrind,
        "pocl": Bench.pocl,
        "openblas": Bench.openblas,
        "scaling": Bench.scaling,
        "growth": Bench.growth,
        "sizes": Bench.sizes,
    }
    if shutil.which("compute-sanitizer") and shutil.which("nvidia-smi"):
        tables = {"sanitizer": Bench.sanitizer} | tables
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gridlock", type=Path, default=BENCH.parent / "build/bin/gridlock")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of these")
    parser.add_argument("--only", action="append", choices=tables, help="may be repeated")
    parser.add_argument("--against", type=Path, help="only compare with this other gridlock")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores of {cpu[1] if cpu else os.uname().machine}; medians of {options.runs}.\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.gridlock, options.runs, Path(folder))
        if options.against:
            for programs in (bench.heavy_programs(), bench.synchronizing_programs()):
                print_table(bench.against(options.against, programs))
            return
        for name in options.only or tables:
            print_table(tables[name](bench))


if __name__ == "__main__":
    main()
