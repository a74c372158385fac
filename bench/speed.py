"""How fast each part runs, beside a peer."""

import json
import math
import os
import random
import shutil
import statistics
from itertools import pairwise
from pathlib import Path

from harness import PROGRAM, Bench, call, measure, paired_medians, require, row, table

# Layers, width, context, batch, vocabulary.
SHAPES = {
    "tiny": (4, 128, 128, 16, 4096),
    "small": (6, 256, 256, 8, 8192),
    "long": (4, 256, 1024, 2, 8192),
}


def kernels(_: Bench) -> None:
    table("Forward and backward, in GFLOP/s", "", "Ours", "LibTorch", "Ratio")
    matmuls = [
        ("matmul", *shape) for shape in [(2048, 128, 352), (512, 256, 704), (256, 256, 8192)]
    ]
    for words in [*(("attention", length) for length in (128, 256, 1024, 2048)), *matmuls]:
        result = measure(*words)
        speeds = (f"{result['work'] / result[side] / 1e9:.0f}" for side in ("ours", "peer"))
        row(" ".join(map(str, words)), *speeds, f"{result['peer'] / result['ours']:.1f}×")


def cost(_: Bench) -> None:
    lengths = (1000, 2000, 4000)
    table(
        "One layer's attention, forward and backward",
        "",
        *(f"{length:,} tokens" for length in lengths),
    )
    for kind in ("reference", "full", "window", "linear"):
        results = [measure("cost", kind, length) for length in lengths]
        row(
            kind,
            *(f"{one['seconds'] * 1000:.1f} ms, {one['bytes'] / 1e6:.0f} MB" for one in results),
        )


def step(bench: Bench) -> None:
    from peers import train_nanogpt

    headings = "Shape|nanoGPT|Compiled|Ours in float32|Ours by default|Our memory|nanoGPT's"
    table("A training step with AdamW", *headings.split("|"))
    for name, (layers, width, context, batch, vocabulary) in SHAPES.items():
        data, steps = bench.data(vocabulary), 40 if name == "tiny" else 10
        shape = {
            "n_layer": layers,
            "n_embd": width,
            "n_head": width // 64,
            "block_size": context,
            "batch_size": batch,
        }
        flags = f"--layers {layers} --width {width} --heads {width // 64} --context {context}"
        flags += f" --batch-size {batch} --steps {2 * steps}"
        flags += " --optimizer adamw --softmax full --rows plain"  # As near to nanoGPT as it goes.
        times: list[list[float]] = [[], [], [], []]
        memory = math.inf
        for _ in range(3):  # In turns, so that a slow spell of the machine falls on all.
            for side, compiled in enumerate((False, True)):
                peer, seconds = train_nanogpt(bench.nanogpt, data, steps, compile=compiled, **shape)
                times[side] += seconds
                memory = min(memory, peer.megabytes)
            for side, precision in enumerate(("--precision float32", ""), start=2):
                ours = bench.train(data, *f"{flags} {precision}".split())
                log = (bench.run / "metrics.jsonl").read_text()
                lines = [json.loads(line) for line in log.splitlines()]
                require(lines[-1]["loss"] < lines[0]["loss"], "our loss did not fall")
                times[side] += [b["seconds"] - a["seconds"] for a, b in pairwise(lines)]
        medians = [statistics.median(side) for side in times]
        row(
            name,
            *(f"{1000 * time:.0f} ms" for time in medians[:2]),
            *(f"{1000 * time:.0f} ms, {min(medians[:2]) / time:.2f}×" for time in medians[2:]),
            f"{ours.megabytes:.0f} MB",
            f"{memory:.0f} MB",
        )


def race_llama(model: Path, gguf: Path) -> list[str]:
    """Our tokens a second, llama.cpp's, and their ratio."""
    flags = "--max-tokens=120 --ignore-end --temperature=0 --device=cpu --json"
    sample = [PROGRAM, "sample", model, *flags.split()]
    reference = call(*sample, "--kernels=reference").json["ids"]
    flags = f"-t 1,{os.process_cpu_count()} -p 0 -n 120 -fa 0,1 -r 3 -o json"
    pairs = []
    for _ in range(7):  # In turns, so that a slow spell of the machine falls on both.
        ours = [json.loads(line) for line in call(*sample, "--samples=5").output.splitlines()]
        require(ours[0]["ids"] == reference, "the reference decodes other tokens")
        trials = json.loads(call("llama-bench", "-m", gguf, *flags.split()).output)
        peer = max(statistics.median(trial["samples_ts"]) for trial in trials)
        pairs.append((statistics.median(one["tokens_per_second"] for one in ours), peer))
    *speeds, ratio = paired_medians(pairs)
    return [*(f"{speed:,.0f}" for speed in speeds), f"{ratio:.2f}×"]


def decode(bench: Bench) -> None:
    table("Decoding one stream, in tokens a second", "llama.cpp in", "Ours", "llama.cpp", "Ratio")
    exact, rounded = bench.scratch / "model.gguf", bench.scratch / "q8.gguf"
    call(PROGRAM, "export", bench.model, "-o", exact)
    call("llama-quantize", exact, rounded, "Q8_0")
    row("Q8_0", *race_llama(bench.model, rounded))
    row("float32", *race_llama(bench.model, exact))


def score(bench: Bench) -> None:
    """Neither side's time includes starting, or loading the model."""
    from peers import transformers_scorer

    whole, word = bench.scratch / "whole.txt", bench.scratch / "word.txt"
    whole.write_text(" ".join(bench.val.read_text().split()[:12_000]))
    word.write_text("في")
    score_in_transformers = transformers_scorer(bench.model, whole.read_text())
    evaluate = [PROGRAM, "eval", bench.model, "--device=cpu", "--json"]
    pairs = []
    for _ in range(3):
        ours, starting = call(*evaluate, whole), call(*evaluate, word)
        loss, seconds = score_in_transformers()
        require(abs(ours.json["loss"] - loss) < 1e-4, "transformers gives another loss")
        tokens = ours.json["tokens"]
        pairs.append((tokens / (ours.seconds - starting.seconds), tokens / seconds))
    *speeds, ratio = paired_medians(pairs)
    table("Scoring, in tokens a second", "Ours", "transformers", "Ratio")
    row(*(f"{speed:,.0f}" for speed in speeds), f"{ratio:.1f}×")


def live(bench: Bench) -> None:
    """Needs the packages of `./run check pages`."""
    page = bench.scratch / "live.html"
    call(PROGRAM, "attention", bench.model, "--live", "-o", page)
    script = Path(__file__).with_name("live.js")
    times = call("node", script, shutil.which("chromium"), page, bench.sentences).json
    table(
        "The live page", "Size", "Opening", "20 new words", "The slowest", "A keystroke", "Effects"
    )
    sentence, keystroke = times["sentence"], times["keystroke"]
    figures = (
        *times["open"],
        statistics.median(sentence),
        max(sentence),
        statistics.median(keystroke),
        statistics.median(times["effects"]),
    )
    row(f"{page.stat().st_size / 1e6:.1f} MB", *(f"{one:,.0f} ms" for one in figures))


def prepare(bench: Bench) -> None:
    """On runs of the text's words in random order, so that nothing is dropped as a repeat."""
    words, draw = bench.text.read_text().split(), random.Random(1)
    runs = [" ".join(words[at : at + 8]) for at in range(0, len(words), 8)]
    text, data, tokenizer = bench.scratch / "large.txt", bench.scratch / "large", bench.data(8192)
    table("From a text file to token files", "Text", "MB/s", "Memory", "spm_encode, MB/s", "Ratio")
    for megabytes in (100, 1000):
        with text.open("a") as file:
            while file.tell() < megabytes * 1e6:
                file.write(" ".join(draw.choices(runs, k=10)) + "\n\n")
        ours = call(PROGRAM, "prepare", text, "--tokenizer", tokenizer, "-o", data, "--json")
        require(
            ours.json["train_bytes"] + ours.json["val_bytes"] > 0.99e6 * megabytes,
            "text went missing",
        )
        if megabytes == 100:
            model = tokenizer / "tokenizer/tokenizer.model"
            peer = (
                megabytes
                / call(
                    "spm_encode",
                    "--model",
                    model,
                    "--output_format=id",
                    "--output",
                    data / "ids",
                    text,
                ).seconds
            )
        speed = megabytes / ours.seconds
        row(
            f"{megabytes} MB",
            f"{speed:.0f}",
            f"{ours.megabytes:.0f} MB",
            f"{peer:.1f}",
            f"{speed / peer:.1f}×",
        )
