"""What each trainer has learnt after a given time."""

import json
import math
import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple

from harness import PROGRAM, Bench, call, require, row, table

Curves = dict[str, list[tuple[float, float]]]  # By trainer: seconds, and bits per byte.
PEERS = Path(__file__).with_name("peers.py")


class Shape(NamedTuple):
    layers: int
    width: int
    vocabulary: int

    def __str__(self) -> str:
        return f"{self.layers} × {self.width}, {self.vocabulary:,} pieces"


# The peers' best shapes for two minutes and for ten. docs/performance.md names those that lost.
PEER_RUNS = [(Shape(2, 128, 2048), 120), (Shape(4, 128, 2048), 600)]


class Result(NamedTuple):
    weights: int
    steps: int
    seconds: float
    bits_per_byte: float

    def cells(self) -> list[str]:
        return [
            f"{self.weights / 1e6:.1f}",
            f"{self.steps:,}",
            f"{self.seconds:.0f}",
            f"{self.bits_per_byte:.3f}",
        ]


def kinds(bench: Bench) -> None:
    table("After 300 steps at context 512", "Attention", "Bits per byte")
    for kind in ("full", "window", "linear"):
        flags = (
            f"--layers 2 --width 128 --context 512 --batch-size 4 --steps 300 --attention {kind}"
        )
        row(
            kind,
            f"{bench.train(bench.data(4096), *flags.split()).json['val_bits_per_byte']:.3f}",
        )


def halves(bench: Bench) -> None:
    """The measure of Chang et al., 2024: the bits of a sentence's second half, given its first."""

    def scored(lines: list[str]) -> list[Any]:
        path = bench.scratch / "sentences.jsonl"
        path.write_text("".join(json.dumps({"text": line}) + "\n" for line in lines))
        output = call(PROGRAM, "eval", bench.model, path, "--each", "--per-token", "--json").output
        return [json.loads(line) for line in output.splitlines()]

    sentences = bench.sentences.read_text().splitlines()
    starts = [sentence[: len(sentence) // 2] for sentence in sentences]
    firsts = scored(starts)
    wholes = scored(sentences)
    require(len(wholes) == len(firsts) == len(sentences), "some sentences were not scored")
    # `eval` trims a space at the end, which the paper's method counts as a token.
    nats = statistics.mean(
        -sum(whole["log_probabilities"][first["tokens"] + start.endswith(" ") :])
        for start, first, whole in zip(starts, firsts, wholes, strict=True)
    )
    table("A sentence's second half, given its first", "Sentences", "Bits")
    row(len(sentences), f"{nats / math.log(2):.1f}")


def run_nanogpt(bench: Bench, shape: Shape, steps: int) -> Result:
    from peers import train_nanogpt

    data = bench.data(shape.vocabulary)
    sizes = {"n_layer": shape.layers, "n_embd": shape.width, "n_head": shape.width // 64}
    _, times = train_nanogpt(
        bench.nanogpt, data, steps, compile=False, block_size=128, batch_size=16, **sizes
    )
    scored = call(sys.executable, PEERS, bench.nanogpt, data).json
    return Result(steps=steps, seconds=statistics.mean(times) * steps, **scored)


def run_nanochat(bench: Bench, shape: Shape, seconds: float) -> Result:
    flags = f"--seconds {seconds} --layers {shape.layers} --width {shape.width}"
    data = bench.data(shape.vocabulary)
    return Result(**call(sys.executable, PEERS, bench.nanochat, data, *flags.split()).json)


def run_nanogpt_for(bench: Bench, shape: Shape, seconds: float) -> Result:
    trial = run_nanogpt(bench, shape, 60)
    return run_nanogpt(bench, shape, round(seconds / trial.seconds * trial.steps))


def race(bench: Bench) -> None:
    curves: Curves = {"Intibah": [], "nanochat": [], "nanoGPT": []}

    def record(name: str, shape: Shape, result: Result) -> None:
        curves[name].append((result.seconds, result.bits_per_byte))
        row(name, shape, *result.cells())

    table(
        "Quality against time",
        "Trainer",
        "Model",
        "Million weights",
        "Steps",
        "Seconds",
        "Bits per byte",
    )
    for minutes in (0.25, 0.5, 2, 10):
        ours = bench.train(bench.text, "--val", bench.val, "--minutes", minutes).json
        config = json.loads((bench.run / "model/config.json").read_text())
        shape = Shape(config["num_hidden_layers"], config["hidden_size"], config["vocab_size"])
        result = Result(
            ours["parameters"], ours["steps"], ours["seconds"], ours["val_bits_per_byte"]
        )
        record("Intibah", shape, result)
    for shape, seconds in PEER_RUNS:
        record("nanochat", shape, run_nanochat(bench, shape, seconds))
        record("nanoGPT", shape, run_nanogpt_for(bench, shape, seconds))
    if bench.plot:
        bench.plot.write_text(plot(curves))


def plot(curves: Curves) -> str:
    """Each point is a whole run."""
    scores = [bits for points in curves.values() for _, bits in points]
    low, high = math.floor(min(scores) * 20), math.ceil(max(scores) * 20 + 0.2)

    def x(seconds: float) -> int:
        return round(70 + 112 * math.log(seconds / 8))

    def y(bits: float) -> int:
        return round(290 - 250 * (bits * 20 - low) / (high - low))

    parts = [
        '<rect width="720" height="350" fill="white"/>',
        '<text x="20" y="22">Bits per byte on unseen text (lower is better)</text>',
        '<text x="385" y="338" text-anchor="middle">Minutes of training</text>',
    ]
    for level in range(low, high + 1):
        parts.append(
            f'<path d="M70 {y(level / 20)}H700" stroke="#ddd"/><text x="28" y="{y(level / 20) + 5}">{level / 20:.2f}</text>'
        )
    parts += [
        f'<text x="{x(60 * minutes)}" y="314" text-anchor="middle">{minutes}</text>'
        for minutes in (0.25, 0.5, 1, 2, 5, 10, 20)
    ]
    for (name, points), colour in zip(
        curves.items(), ("#0b7a6b", "#b45309", "#6d4aa8"), strict=True
    ):
        spots = [(x(seconds), y(bits)) for seconds, bits in points]
        parts.append(
            f'<polyline points="{" ".join(f"{a},{b}" for a, b in spots)}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts += [f'<circle cx="{a}" cy="{b}" r="5" fill="{colour}"/>' for a, b in spots]
        parts.append(
            f'<text x="{spots[-1][0] + 12}" y="{spots[-1][1] + 5}" fill="{colour}" font-weight="bold">{name}</text>'
        )
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 350" font-family="sans-serif" font-size="14">'
    return "\n".join([opening, *parts, "</svg>\n"])
