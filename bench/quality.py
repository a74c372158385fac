"""What each trainer has learnt after a given time."""

import math
import sys
from pathlib import Path

from harness import Bench, call, row, table

Curves = dict[str, list[tuple[float, float]]]  # By trainer: seconds, and bits per byte.
PEERS = Path(__file__).with_name("peers.py")


def kinds(bench: Bench) -> None:
    table("After 300 steps at context 512", "Attention", "Bits per byte")
    for kind in ("full", "window", "linear"):
        flags = f"--layers 2 --context 512 --batch-size 4 --steps 300 --attention {kind}"
        row(kind, f"{bench.train(bench.data(4096), *flags.split()).json['val_bits_per_byte']:.3f}")


def race(bench: Bench) -> None:
    from peers import train_nanogpt

    curves: Curves = {"Intibah": [], "nanochat": [], "nanoGPT": []}

    def record(name: str, how: str, steps: int, seconds: float, bits: float) -> None:
        curves[name].append((seconds, bits))
        row(name, how, f"{steps:,}", f"{seconds:.0f}", f"{bits:.3f}")

    def train_ours(minutes: float) -> None:
        result = bench.train(bench.text, "--val", bench.val, "--minutes", minutes).json
        record(
            "Intibah",
            f"`--minutes {minutes}`",
            result["steps"],
            result["seconds"],
            result["val_bits_per_byte"],
        )

    table("Quality against time", "Trainer", "Settings", "Steps", "Seconds", "Bits per byte")
    data = bench.data(4096)
    shape = {"n_layer": 4, "n_embd": 128, "n_head": 2, "block_size": 128, "batch_size": 16}
    _, times = train_nanogpt(bench.nanogpt, data, 3000, compile=False, **shape)
    record(
        "nanoGPT",
        "4 layers",
        3000,
        sum(times),
        call(sys.executable, PEERS, bench.nanogpt, data).json["bits_per_byte"],
    )
    train_ours(round(sum(times) / 60 / 12, 2))
    for minutes, depths in [(2, (2, 4)), (10, (4,))]:
        for layers in depths:
            result = call(
                sys.executable,
                PEERS,
                bench.nanochat,
                data,
                "--seconds",
                60 * minutes,
                "--layers",
                layers,
            ).json
            record(
                "nanochat",
                f"{layers} layers",
                result["steps"],
                result["seconds"],
                result["bits_per_byte"],
            )
        train_ours(minutes)
    if bench.plot:
        bench.plot.write_text(plot(curves))


def plot(curves: Curves) -> str:
    """Each point is a whole run. One that an equally long run of its trainer beat is left out."""
    scores = [bits for points in curves.values() for _, bits in points]
    low, high = math.floor(min(scores) * 20), math.ceil(max(scores) * 20 + 0.2)

    def x(seconds: float) -> int:
        return round(70 + 170 * math.log(seconds / 30))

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
        for minutes in (0.5, 1, 2, 5, 10, 20)
    ]
    for (name, points), colour in zip(
        curves.items(), ("#0b7a6b", "#b45309", "#6d4aa8"), strict=True
    ):
        spots = [
            (x(t), y(bits))
            for t, bits in points
            if not any(abs(t / u - 1) < 0.05 and other < bits for u, other in points)
        ]
        parts.append(
            f'<polyline points="{" ".join(f"{a},{b}" for a, b in spots)}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts += [f'<circle cx="{a}" cy="{b}" r="5" fill="{colour}"/>' for a, b in spots]
        parts.append(
            f'<text x="{spots[-1][0] + 12}" y="{spots[-1][1] + 5}" fill="{colour}" font-weight="bold">{name}</text>'
        )
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 350" font-family="sans-serif" font-size="14">'
    return "\n".join([opening, *parts, "</svg>\n"])
