"""Runs programs, and prints what they measured as tables."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ["INTIBAH"])


@dataclass
class Finished:
    output: str
    seconds: float
    megabytes: float  # The peak of resident memory.

    @property
    def json(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def call(*words: object, folder: Path | None = None) -> Finished:
    command = [str(word) for word in words]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, cwd=folder
        )
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        require(status == 0, f"{' '.join(command)} failed:\n{errors.read()}")
    return Finished(output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise SystemExit(f"error: {otherwise}")


def measure(*words: object) -> Any:
    return call(PROGRAM.with_name("measure"), *words).json


def paired_medians(pairs: list[tuple[float, float]]) -> tuple[float, float, float]:
    """Of two sides that took turns: each side's median, and the median of the pairs' ratios."""
    first, second = (statistics.median(side) for side in zip(*pairs, strict=True))
    return first, second, statistics.median(a / b for a, b in pairs)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n{title}\n")
    row(*headings)
    print("|---" * len(headings) + "|")


@dataclass
class Bench:
    text: Path
    val: Path
    nanogpt: Path
    nanochat: Path
    model: Path
    sentences: Path
    plot: Path | None
    scratch: Path

    @property
    def run(self) -> Path:
        return self.scratch / "run"

    def data(self, vocabulary: int) -> Path:
        folder = self.scratch / f"data-{vocabulary}"
        if not folder.exists():
            call(
                PROGRAM,
                "prepare",
                self.text,
                "--val",
                self.val,
                "--vocab-size",
                vocabulary,
                "-o",
                folder,
            )
        return folder

    def train(self, *words: object, launcher: str = "") -> Finished:
        return call(
            *launcher.split(),
            PROGRAM,
            "train",
            *words,
            "-o",
            self.run,
            "--device=cpu",
            "--overwrite",
            "--json",
        )
