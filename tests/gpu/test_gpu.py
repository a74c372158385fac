"""A GPU trains, scores and samples as the CPU does. `./run check gpu` runs this."""

import json
import os
import statistics
import subprocess
import tempfile
import unittest
from itertools import pairwise
from pathlib import Path

STORIES = Path(__file__).parents[2] / "data/stories"
GPU, CPU = "--device=cuda", "--device=cpu"
SMALL = "--layers 2 --width 64 --context 64 --batch-size 8 --vocab-size 2048"


def intibah(*words):
    command = [os.environ["INTIBAH"], *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Gpu(unittest.TestCase):
    def train(self, device, flags):
        run = Path(self.enterContext(tempfile.TemporaryDirectory()))
        intibah("train", STORIES, "-o", run, device, *flags.split())
        return run, [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]

    def test_each_step_has_the_loss_that_it_has_on_the_cpu(self):
        for recipe in ("", "--softmax full --rows plain --optimizer adamw"):
            flags = f"{SMALL} --steps 30 {recipe} --precision"
            _, expected = self.train(CPU, f"{flags} float32")
            for precision, delta in (("float32", 0.005), ("bfloat16", 0.05)):
                _, steps = self.train(GPU, f"{flags} {precision}")
                for step, other in zip(steps, expected, strict=True):
                    self.assertAlmostEqual(step["loss"], other["loss"], delta=delta)

    def test_its_model_scores_samples_and_resumes_on_either_device(self):
        run, _ = self.train(GPU, f"{SMALL} --steps 200")
        scores = [intibah("eval", run, device)["loss"] for device in (GPU, CPU)]
        self.assertAlmostEqual(*scores, delta=1e-3)
        greedy = ["--prompt", "في الصباح", "--temperature", 0, "--max-tokens", 10]
        self.assertEqual(*(intibah("sample", run, device, *greedy)["ids"] for device in (GPU, CPU)))
        for steps, device in ((210, CPU), (220, GPU)):
            resumed = intibah("train", "-o", run, "--resume", "--steps", steps, device)
            self.assertEqual(resumed["steps"], steps)

    def test_a_large_model_learns_and_its_step_is_timed(self):
        _, steps = self.train(GPU, "--preset base --steps 30")
        self.assertLess(steps[-1]["loss"], steps[0]["loss"])
        seconds = statistics.median(b["seconds"] - a["seconds"] for a, b in pairwise(steps))
        print(f"\nA step of --preset base takes {1000 * seconds:.0f} ms.")
