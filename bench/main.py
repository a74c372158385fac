"""Measures Intibah beside its peers, on the CPU. Run nothing else meanwhile."""

import argparse
import os
import tempfile
from pathlib import Path

import explanations
import quality
import scaling
import speed
from harness import Bench

# Each part, with the arguments that it needs.
PARTS = {
    "kernels": (speed.kernels, ""),
    "cost": (speed.cost, ""),
    "decode": (speed.decode, "model"),
    "score": (speed.score, "model val"),
    "prepare": (speed.prepare, "text val"),
    "threads": (scaling.threads, "text val"),
    "ranks": (scaling.ranks, "text val"),
    "precision": (scaling.precision, "text val"),
    "kinds": (quality.kinds, "text val"),
    "step": (speed.step, "text val nanogpt"),
    "halves": (quality.halves, "model sentences"),
    "swaps": (explanations.swaps, "model"),
    "everyday": (explanations.everyday, "model"),
    "live": (speed.live, "model sentences"),
    "race": (quality.race, "text val nanogpt nanochat"),
}


def absolute(path: str) -> Path:
    return Path(path).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", choices=list(PARTS), help="by default, all that the arguments allow"
    )
    parser.add_argument("--text", type=absolute, help="a text file of several MB, to train on")
    parser.add_argument("--val", type=absolute, help="another, to score on")
    parser.add_argument("--nanogpt", type=absolute, help="a checkout of karpathy/nanoGPT")
    parser.add_argument("--nanochat", type=absolute, help="a checkout of karpathy/nanochat")
    parser.add_argument("--model", type=absolute, help="a run or a model, to score")
    parser.add_argument("--sentences", type=absolute, help="a sentence a line, to score it on")
    parser.add_argument("--plot", type=absolute, help="an SVG file for the race's results")
    given = vars(parser.parse_args())
    chosen = given.pop("parts")
    with tempfile.TemporaryDirectory() as scratch:
        # What PyTorch compiled earlier for another instruction set would give wrong results.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{scratch}/compiled"
        bench = Bench(**given, scratch=Path(scratch))
        for name in chosen or PARTS:
            run, needs = PARTS[name]
            missing = [f"--{need}" for need in needs.split() if not given[need]]
            if missing and chosen:
                parser.error(f"{name} needs {' and '.join(missing)}")
            elif missing:
                print(f"\nNot run: {name} needs {' and '.join(missing)}.")
            else:
                run(bench)


if __name__ == "__main__":
    main()
