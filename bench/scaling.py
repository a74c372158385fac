"""What a step gains from a second thread, from a second rank and from 16 bits."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

from harness import PROGRAM, Bench, require, row, table

# The flags and the vocabulary of three models that `--minutes` chooses, and of two presets.
MODELS = {
    "2 × 64": ("--layers 2 --width 64 --context 128 --batch-size 16", 32768),
    "3 × 128": ("--layers 3 --width 128 --context 128 --batch-size 16", 32768),
    "4 × 192": ("--layers 4 --width 192 --context 256 --batch-size 16", 32768),
    "tiny": ("--preset tiny", 4096),
    "small": ("--preset small", 8192),
}
MPIRUN = "mpirun --allow-run-as-root --oversubscribe -np 2"


class Training:
    """A long run that stands still except in its turns, so that two can share the same minute."""

    def __init__(self, bench: Bench, model: str, flags: str, launcher: str = "") -> None:
        shape, vocabulary = MODELS[model]
        self.folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        words = f"{shape} {flags} --device cpu --steps 1000000 --snapshot-ratio 0".split()
        command = [PROGRAM, "train", bench.data(vocabulary), "-o", self.folder, *words]
        self.process = subprocess.Popen(
            [*launcher.split(), *map(str, command)], stderr=subprocess.DEVNULL
        )
        self.after_steps(1)
        own = self.process.pid
        ranks = Path(f"/proc/{own}/task/{own}/children").read_text().split()
        self.workers = [int(rank) for rank in ranks] or [own]
        self.send(signal.SIGSTOP)

    def close(self) -> None:
        self.send(signal.SIGKILL)
        self.process.wait()
        shutil.rmtree(self.folder)

    def send(self, number: int) -> None:
        for worker in self.workers:
            with suppress(ProcessLookupError):
                os.kill(worker, number)

    def after_steps(self, count: int) -> list[str]:
        """The lines of its log, once there are that many."""
        log = self.folder / "metrics.jsonl"
        while len(lines := log.read_text().split("\n")[:-1] if log.exists() else []) < count:
            require(self.process.poll() is None, f"{self.process.args!r} failed")
            time.sleep(0.05)
        return lines

    def turn(self, seconds: float = 0.4) -> float:
        """The median time of a step, without the one that was interrupted."""
        before = len(self.after_steps(0))
        self.send(signal.SIGCONT)
        time.sleep(seconds)
        lines = self.after_steps(before + 2)[before:]
        self.send(signal.SIGSTOP)
        return statistics.median(
            b - a for a, b in pairwise(float(json.loads(line)["seconds"]) for line in lines)
        )

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def compare(bench: Bench, model: str, slow: str, fast: str, launcher: str = "") -> list[str]:
    """The two take at least five turns each, and the ratio is the median of those pairs."""
    with (
        closing(Training(bench, model, slow)) as one,
        closing(Training(bench, model, fast, launcher)) as two,
    ):
        pairs: list[tuple[float, float]] = []
        end = time.perf_counter() + 15
        while len(pairs) < 5 or time.perf_counter() < end:
            pairs.append((one.turn(), two.turn()))
        losses = [json.loads(run.after_steps(5)[4])["loss"] for run in (one, two)]
    require(abs(losses[0] - losses[1]) < 0.01, f"{model} learns otherwise with {fast}")
    times = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    return [*(f"{1000 * seconds:.1f} ms" for seconds in times), f"{ratio:.2f}×"]


def ceiling(bench: Bench, model: str, flags: str) -> str:
    """What two runs that share nothing get from the machine, at the pace of the slower."""
    with (
        closing(Training(bench, model, flags)) as one,
        closing(Training(bench, model, flags)) as two,
        ThreadPoolExecutor() as pool,
    ):
        ratios: list[float] = []
        end = time.perf_counter() + 12
        while len(ratios) < 3 or time.perf_counter() < end:
            alone = (one, two)[len(ratios) % 2].turn()
            ratios.append(2 * alone / max(pool.map(Training.turn, (one, two))))
    return f"{statistics.median(ratios):.2f}×"


def idle_share(bench: Bench, model: str, flags: str) -> float:
    """The share of the work during which one of two threads sleeps, for whatever reason."""
    with closing(Training(bench, model, flags, "env OMP_WAIT_POLICY=passive")) as run:
        start, before = time.perf_counter(), run.processor_seconds()
        run.turn(4)
        return 2 * (time.perf_counter() - start) / (run.processor_seconds() - before) - 1


def threads(bench: Bench) -> None:
    table("A step in float32", "Model", "One thread", "Two", "Ratio", "Two runs", "One idle")
    one, two = (f"--precision float32 --threads {count}" for count in (1, 2))
    for model in MODELS:
        row(
            model,
            *compare(bench, model, one, two),
            ceiling(bench, model, one),
            f"{idle_share(bench, model, two):.1%}",
        )


def ranks(bench: Bench) -> None:
    table("A step in float32, with one thread a rank", "Model", "One rank", "Two", "Ratio")
    flags = "--precision float32 --threads 1"
    for model in MODELS:
        row(model, *compare(bench, model, flags, flags, MPIRUN))


def precision(bench: Bench) -> None:
    exact = "--precision float32"
    rounded = ["--precision int16"]
    if os.environ.get("ATEN_CPU_CAPABILITY") != "avx2":
        rounded.append("--precision bfloat16")
    for flags in rounded:
        table(f"A step with {flags}", "Model", "float32", "Rounded", "Ratio")
        for model in MODELS:
            row(model, *compare(bench, model, exact, flags))
    table("Bits per byte after 600 steps", "Model", exact, *rounded)
    for model in ("3 × 128", "tiny"):
        shape, vocabulary = MODELS[model]
        runs = [
            bench.train(bench.data(vocabulary), *f"{shape} {flags} --steps 600".split())
            for flags in (exact, *rounded)
        ]
        row(model, *(f"{run.json['val_bits_per_byte']:.4f}" for run in runs))
