"""llama.cpp runs what `export` writes."""

import json
import re
import subprocess
import unittest

from program import SCRATCH, TEXTS, call, intibah, json_of, train, trained


def export(model, dtype="f32"):
    intibah("export", model, "-o", SCRATCH / "model.gguf", "--dtype", dtype)
    return SCRATCH / "model.gguf"


def greedy_text(gguf, prompt, tokens):
    flags = f"-n {tokens} --temp 0 -no-cnv -ctk f32 -ctv f32 -fa off -t 1 --no-escape"
    for _ in range(5):  # It sometimes exits without the end of its output.
        text = call("llama-completion", "-m", gguf, "-p", prompt, *flags.split())
        if text.endswith("\n\n"):
            # llama.cpp prints the space that the tokenizer puts before each line.
            text = text.removesuffix("\n\n").removesuffix(" [end of text]\n")
            return re.sub(r"(?m)^ ", "", text)
    raise AssertionError(f"llama-completion keeps cutting its output short: {text}")


class Llama(unittest.TestCase):
    def test_same_ids_on_normalised_text(self):
        gguf = export(trained())
        for text in TEXTS:
            ours = json_of("tokenize", trained(), "--text", text)
            flags = ["--ids", "--no-escape", "--no-parse-special"]
            theirs = call("llama-tokenize", "-m", gguf, "-p", ours["normalized"], *flags)
            self.assertEqual(json.loads(theirs), [1, *ours["ids"]])

    def test_it_loads_with_no_doubt_about_the_tokenizer(self):
        command = ["llama-completion", "-m", export(trained()), "-n", "1", "-no-cnv", "--verbose"]
        log = subprocess.run(command, capture_output=True, check=True, timeout=300).stderr
        self.assertIn(b"attention.head_count_kv", log)
        self.assertNotIn(b"may be incorrect", log)

    def test_same_greedy_text(self):
        # Rounding to 16 bits would in time break a near tie the other way.
        for dtype, tokens in [("f32", 40), ("f16", 4)]:
            gguf = export(trained(), dtype)
            for prompt in ["في الصباح", "قالت الأم:", TEXTS[0]]:
                ours = json_of(
                    "sample",
                    trained(),
                    "--prompt",
                    prompt,
                    "--temperature",
                    0,
                    "--max-tokens",
                    tokens,
                )
                self.assertEqual(greedy_text(gguf, prompt, tokens), prompt + ours["text"])

    def test_every_preset_quantises_and_runs(self):
        for preset in ("tiny", "small", "base"):
            flags = f"--preset {preset} --steps 12 --batch-size 1 --context 64 --optimizer adamw"
            run = train(f"q8-{preset}", *flags.split())
            gguf = export(run)
            call("llama-quantize", gguf, SCRATCH / "q8.gguf", "Q8_0")
            self.assertLess((SCRATCH / "q8.gguf").stat().st_size, 0.3 * gguf.stat().st_size)
            # Rounding may swap close rivals, so the next token must be among our likeliest five.
            intibah("attention", run, "--text", "كان", "-o", SCRATCH / "maps.json")
            likeliest = json.loads((SCRATCH / "maps.json").read_text())["predictions"][-1]
            self.assertIn(
                greedy_text(SCRATCH / "q8.gguf", "كان", 1),
                ["كان" + token["piece"].replace("▁", " ") for token in likeliest],
            )
