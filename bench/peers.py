"""Drives the peers. nanoGPT and nanochat read our token files, each in a process of its own."""

import argparse
import json
import math
import pickle
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from harness import Finished, call, require


def read_tokens(path: Path) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(path, dtype="<u2", offset=64).astype(np.int64))


@torch.no_grad()
def bits_per_byte(model: torch.nn.Module, data: Path, context: int) -> float:
    """As `intibah eval` scores: every token but the first, in windows that don't overlap."""
    tokens = read_tokens(data / "val.tokens")
    nats = 0.0
    for at in range(0, len(tokens) - 1, context):
        inputs, targets = tokens[:-1][at : at + context], tokens[1:][at : at + context]
        result = model(inputs[None], targets[None])
        nats += float(result[1] if isinstance(result, tuple) else result) * len(targets)
    return nats / math.log(2) / int(json.loads((data / "data.json").read_text())["val_bytes"])


def size_and_score(model: torch.nn.Module, data: Path, context: int) -> dict[str, float]:
    weights = sum(tensor.numel() for tensor in model.parameters())
    return {"weights": weights, "bits_per_byte": bits_per_byte(model, data, context)}


def transformers_scorer(folder: Path, text: str) -> Callable[[], tuple[float, float]]:
    """A function that scores the text as `intibah eval` does, and returns its loss and seconds."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = folder / "model" if (folder / "model").exists() else folder
    model = AutoModelForCausalLM.from_pretrained(folder)
    tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt").input_ids[0]
    context = model.config.max_position_embeddings

    @torch.inference_mode()
    def score() -> tuple[float, float]:
        start = time.perf_counter()
        nats = 0.0
        for inputs, targets in zip(
            tokens[:-1].split(context), tokens[1:].split(context), strict=True
        ):
            logits = model(inputs[None], use_cache=False).logits[0]
            nats += float(torch.nn.functional.cross_entropy(logits, targets, reduction="sum"))
        return nats / (len(tokens) - 1), time.perf_counter() - start

    return score


def train_nanogpt(
    checkout: Path, data: Path, steps: int, **settings: object
) -> tuple[Finished, list[float]]:
    """Runs its own train.py. Also returns the seconds of each step but the first and the last."""
    for name in ("train", "val"):
        (data / f"{name}.bin").write_bytes((data / f"{name}.tokens").read_bytes()[64:])
    (data / "meta.pkl").write_bytes(pickle.dumps(json.loads((data / "data.json").read_text())))
    settings |= {
        "dataset": data,
        "out_dir": data,
        "device": "cpu",
        "dtype": "float32",
        "gradient_accumulation_steps": 1,
        "max_iters": steps,
        "lr_decay_iters": steps,
        "warmup_iters": steps // 30,
        "eval_interval": steps,
        "eval_iters": 1,
        "learning_rate": 1.5e-3,
        "min_lr": 1.5e-4,
        "beta2": 0.99,
    }
    done = call(
        sys.executable,
        "train.py",
        *(f"--{key}={value}" for key, value in settings.items()),
        folder=checkout,
    )
    lines = re.findall(r"iter \d+: loss (\S+), time (\S+)ms", done.output)
    require(float(lines[-1][0]) < float(lines[0][0]), "nanoGPT's loss did not fall")
    return done, [float(milliseconds) / 1000 for _, milliseconds in lines[1:-1]]


def score_nanogpt(data: Path) -> dict[str, float]:
    from model import GPT, GPTConfig  # type: ignore[attr-defined]  # nanoGPT's, not our folder.

    saved = torch.load(data / "ckpt.pt")
    model = GPT(GPTConfig(**saved["model_args"])).eval()
    model.load_state_dict(
        {key.removeprefix("_orig_mod."): value for key, value in saved["model"].items()}
    )
    return size_and_score(model, data, model.config.block_size)


def train_nanochat(data: Path, seconds: float, layers: int, width: int) -> dict[str, float]:
    """Its model, optimiser and schedule, eager or compiled. Compiling is not on the clock."""
    from nanochat.gpt import GPT, GPTConfig

    context, batch = 128, 16
    torch.manual_seed(1)
    vocabulary = json.loads((data / "data.json").read_text())["vocab_size"]
    model = GPT(GPTConfig(context, vocabulary, layers, width // 64, width // 64, width, "L"))
    windows = read_tokens(data / "train.tokens").unfold(0, context + 1, context)

    def take_step(
        forward: torch.nn.Module, optimizer: torch.optim.Optimizer, ids: torch.Tensor
    ) -> float:
        start = time.perf_counter()
        forward(ids[:, :-1].contiguous(), ids[:, 1:].contiguous()).backward()
        optimizer.step()
        model.zero_grad()
        return time.perf_counter() - start

    model.init_weights()
    trial = model.setup_optimizer()
    forward = min(
        [model, torch.compile(model, dynamic=False)],
        key=lambda form: min(take_step(form, trial, windows[:batch]) for _ in range(8)),
    )
    model.init_weights()
    optimizer = model.setup_optimizer(unembedding_lr=0.008, embedding_lr=0.3)  # Its script's.
    steps, spent, order = 0, 0.0, torch.zeros(0, dtype=torch.long)
    while spent < seconds:
        if len(order) < batch:
            order = torch.randperm(len(windows))
        decayed = max(0.0, 1 - (1 - spent / seconds) / 0.65)
        for group in optimizer.param_groups:
            group["lr"] = group["initial_lr"] * min((steps + 1) / 40, 1 - 0.95 * decayed)
            if group["kind"] == "muon":
                group["momentum"] = min(0.85 + 0.12 * steps / 400, 0.97 - 0.07 * decayed)
        spent += take_step(forward, optimizer, windows[order[:batch]])
        steps, order = steps + 1, order[batch:]
    return {"steps": steps, "seconds": spent, **size_and_score(model, data, context)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("checkout")
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, help="train nanochat, instead of scoring nanoGPT")
    parser.add_argument("--layers", type=int)
    parser.add_argument("--width", type=int)
    given = parser.parse_args()
    sys.path.insert(0, given.checkout)
    print(
        json.dumps(
            train_nanochat(given.data, given.seconds, given.layers, given.width)
            if given.seconds
            else score_nanogpt(given.data)
        )
    )
