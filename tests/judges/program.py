"""Runs the real program, and keeps one trained run for the judges to share."""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

STORIES = Path(__file__).parents[2] / "data/stories"
TEXTS = [
    "دخلت القطة الصغيرة الحديقة، ثم نامت تحت الشجرة.",
    "كَتَبَ الطَّالِبُ\n\n  بيتًا\tمن  الشعر ",
    "اشتريت iPhone 15 عام ٢٠٢٤ 😀 ڤ <0x41>",
    "جمـــيل \u200f1440هـ <s>",
    "\n في\n \n\tمن\n",
]

_folder = tempfile.TemporaryDirectory()
SCRATCH = Path(_folder.name)


def call(*words):
    done = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        stdin=subprocess.DEVNULL,
        check=False,
        timeout=300,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},  # The judges expect float32.
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode()


def intibah(*words):
    return call(os.environ["INTIBAH"], *words)


def json_of(*words):
    return json.loads(intibah(*words, "--json"))


def train(name, *flags, text=STORIES):
    intibah("train", text, "-o", SCRATCH / name, *flags)
    return SCRATCH / name


@functools.cache
def trained():
    flags = "--preset tiny --steps 100 --batch-size 8"
    return train("tiny", *flags.split()) / "model"
