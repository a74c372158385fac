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

from harness import PROGRAM, Bench, paired_medians, require, row, table

# Three models that `--minutes` chooses.
MODELS = {
    "2 × 64": "--layers 2 --width 64 --context 128 --batch-size 16",
    "3 × 128": "--layers 3 --width 128 --context 128 --batch-size 16",
    "4 × 192": "--layers 4 --width 192 --context 256 --batch-size 16",
}
VOCABULARY = 32768
MPIRUN = "mpirun --allow-run-as-root --oversubscribe -np 2"


class Training:
    """A long run that stands still except in its turns, so that two can share the same minute."""

    def __init__(self, bench: Bench, model: str, flags: str, launcher: str = "") -> None:
        self.folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        words = f"{MODELS[model]} {flags} --device cpu --steps 1000000 --snapshot-ratio 0".split()
        command = [PROGRAM, "train", bench.data(VOCABULARY), "-o", self.folder, *words]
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
    *times, ratio = paired_medians(pairs)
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


def threads(bench: Bench) -> None:
    table("A step", "Model", "One thread", "Two", "Ratio", "Two runs")
    for model in MODELS:
        row(
            model,
            *compare(bench, model, "--threads 1", "--threads 2"),
            ceiling(bench, model, "--threads 1"),
        )


def ranks(bench: Bench) -> None:
    table("A step, with one thread a rank", "Model", "One rank", "Two", "Ratio")
    for model in MODELS:
        row(model, *compare(bench, model, "--threads 1", "--threads 1", MPIRUN))


def precision(bench: Bench) -> None:
    held_to_avx2 = os.environ.get("ATEN_CPU_CAPABILITY") == "avx2"
    for name in ["int16"] if held_to_avx2 else ["int16", "bfloat16"]:
        table(f"A step in {name}", "Model", "float32", name, "Ratio")
        for model in MODELS:
            row(model, *compare(bench, model, "--precision float32", f"--precision {name}"))
