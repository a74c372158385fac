"""A model folder works in transformers as it is, and comes back from there.

`./run check judges` runs this file under the oldest transformers too.
"""

import json
import math
import random
import re
import runpy
import sys
import unittest
from pathlib import Path

import torch
from program import SCRATCH, STORIES, TEXTS, call, intibah, json_of, train, trained
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

SPECIAL = "نص </s> و<s> و<unk>"


def scored(model, texts, *flags):
    path = SCRATCH / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    lines = intibah("eval", model, path, "--each", "--per-token", "--json", *flags)
    return [json.loads(line) for line in lines.split("\n")[:-1]]


def messy_texts():
    """Every presentation form, and random mixes of all that normalisation touches."""
    forms = [chr(code) for code in range(0xFB50, 0xFF00)]
    common = list("ابله ـــ\r\n▁2ًَّٰۖٓٔ\u200f\u202b\u061c\ufeff\u200cﻻﺐﹰﹱﷺﷲ²")
    rng = random.Random(1)
    mixes = ["".join(rng.choices(common, k=12)) for _ in range(500)]
    mixes += ["".join(rng.choices("ـــل\u0654\u0670\u064e\u202f\u2060", k=8)) for _ in range(500)]
    mixes += ["".join(rng.choices("دل  ▁..،؟:!\u064e\n\t5xـ", k=9)) for _ in range(1000)]
    return ["ب" + text + "ب" for text in forms + mixes + TEXTS + [SPECIAL]]


class Handover(unittest.TestCase):
    def test_same_pieces_on_raw_text(self):
        plain = train("plain", "--strip-diacritics", "--vocab-size", 500, "--steps", 1) / "model"
        texts = messy_texts()
        for folder in (trained(), plain):
            tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
            for text, ours in zip(texts, scored(folder, texts), strict=True):
                theirs = tokenizer.convert_ids_to_tokens(tokenizer(text).input_ids)
                self.assertEqual(theirs, ["<s>", *ours["pieces"]], ascii(text))
            for text in TEXTS:  # `eval` would trim their edges.
                ours = json_of("tokenize", folder, "--text", text)["ids"]
                self.assertEqual(tokenizer(text).input_ids, [1, *ours], ascii(text))

    def test_an_appended_end_token_is_one_token_and_words_have_their_ids(self):
        tokenizer = AutoTokenizer.from_pretrained(trained())
        text = "نامت وسيكتبونها هنا."
        tokens = tokenizer(text)
        ended = tokenizer(text + tokenizer.eos_token)
        self.assertEqual(ended.input_ids, [*tokens.input_ids, tokenizer.eos_token_id])
        self.assertEqual(set(tokens.word_ids()), {None, 0, 1, 2})
        self.assertEqual(text[slice(*tokens.word_to_chars(1))].strip(), "وسيكتبونها")

    def test_a_words_surprisal_takes_in_its_ending_and_leaves_out_its_start(self):
        tokenizer = AutoTokenizer.from_pretrained(trained())
        model = AutoModelForCausalLM.from_pretrained(trained())
        vocabulary = tokenizer.get_vocab().items()
        boundaries = [id for name, id in vocabulary if re.match(r"▁|\s|<s>|<0x(0[9A-D]|20)>", name)]
        text = "قالت القطة: وسيكتبونها ڤيديو هنا"
        tokens = tokenizer(text, return_tensors="pt")
        logs = model(tokens.input_ids).logits[0].log_softmax(-1)
        ending = logs[:, boundaries].logsumexp(-1)
        words = scored(trained(), [text], "--per-word")[0]["words"]
        self.assertEqual([word["word"] for word in words], text.split())
        for index, ours in enumerate(words):
            begin, end = tokens.word_to_tokens(index)
            pieces = sum(logs[at - 1, tokens.input_ids[0, at]] for at in range(begin, end))
            nats = (pieces + ending[end - 1] - ending[begin - 1]).item()
            self.assertAlmostEqual(ours["surprisal"], -nats / math.log(2), delta=1e-3)

    def test_a_model_with_an_added_token_is_refused_with_a_cure_that_works(self):
        tokenizer = AutoTokenizer.from_pretrained(trained())
        model = AutoModelForCausalLM.from_pretrained(trained())
        pieces, folder = len(tokenizer), SCRATCH / "added"
        tokenizer.add_special_tokens({"pad_token": "[PAD]"})
        tokenizer.save_pretrained(folder)
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        model.save_pretrained(folder)
        with self.assertRaisesRegex(AssertionError, rf"resize_token_embeddings\({pieces}\)"):
            scored(folder, TEXTS)
        model.resize_token_embeddings(pieces)
        model.save_pretrained(folder)
        self.assertEqual(scored(folder, TEXTS), scored(trained(), TEXTS))

    def test_maps_from_transformers_draw_as_our_own(self):
        example = Path(__file__).parents[2] / "docs/maps_from_transformers.py"
        text = "قرأَ ڤيديو 😀 وسيكتبونها"
        # After a step on vocalised text, it reads the text's marks as transformers does.
        model = train("vowels", "--init", trained(), "--steps", 1, text=STORIES / "vocalised.txt")
        call(sys.executable, example, model / "model", text, SCRATCH / "theirs.json")
        for view in (["--layer", 1], ["--words"]):
            theirs = intibah("attention", SCRATCH / "theirs.json", *view)
            self.assertEqual(theirs, intibah("attention", model, "--text", text, *view))

    def test_same_score_for_each_sentence_and_token(self):
        tokenizer = AutoTokenizer.from_pretrained(trained(), split_special_tokens=True)
        model = AutoModelForCausalLM.from_pretrained(trained())
        texts = [
            *TEXTS,
            *re.findall(r"[^.\n]{5,150}\.", (STORIES / "animals.txt").read_text())[:60],
        ]
        for text, ours in zip(texts, scored(trained(), texts), strict=True):
            ids = tokenizer(text.strip(), return_tensors="pt").input_ids
            theirs = model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])[:, 0]
            self.assertAlmostEqual(ours["log_probability"], theirs.sum().item(), delta=0.01)
            self.assertLess((torch.tensor(ours["log_probabilities"]) - theirs).abs().max(), 1e-3)

    def test_a_batch_generates_what_each_prompt_does_alone(self):
        tokenizer = AutoTokenizer.from_pretrained(trained())
        model = AutoModelForCausalLM.from_pretrained(trained())
        self.assertEqual(tokenizer.model_max_length, 128)
        self.assertEqual((tokenizer.eos_token_id, model.config.eos_token_id), (1, 1))
        self.assertEqual((tokenizer.pad_token_id, model.config.pad_token_id), (2, 2))
        prompts = ["في", TEXTS[0], "قالت الأم:"]
        batch = tokenizer(prompts, padding=True, return_tensors="pt")
        made = model.generate(**batch, max_new_tokens=12)[:, batch.input_ids.shape[1] :]
        for prompt, ids in zip(prompts, made.tolist(), strict=True):
            flags = ["--prompt", prompt, "--temperature", 0, "--max-tokens", 12]
            ours = json_of("sample", trained(), *flags)
            self.assertEqual([id for id in ids if id > 2], ours["ids"])

    def test_a_pipeline_keeps_the_space_before_the_first_new_word(self):
        prompt = "قالت الأم:"
        flags = ["--prompt", prompt, "--temperature", 0, "--max-tokens", 3]
        ours = json_of("sample", trained(), *flags)["text"]
        self.assertTrue(ours.startswith(" "), "the test needs a new word")
        writer = pipeline("text-generation", model=str(trained()), device="cpu")
        theirs = writer(prompt, do_sample=False, max_new_tokens=3)[0]["generated_text"]
        self.assertEqual(theirs, prompt + ours)

    def test_the_example_in_the_card_runs(self):
        card = (trained() / "README.md").read_text()
        code = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
        (SCRATCH / "example.py").write_text(code.replace("FOLDER", str(trained())))
        printed = []
        runpy.run_path(str(SCRATCH / "example.py"), {"print": printed.extend})
        self.assertTrue(printed[0].startswith("في الصباح"), printed)

    def test_a_folder_from_save_pretrained_loads_again(self):
        before = scored(trained(), [*TEXTS, SPECIAL])
        for dtype, delta in [(torch.float32, 1e-6), (torch.bfloat16, 0.5), (torch.float16, 0.1)]:
            folder = SCRATCH / str(dtype)
            AutoModelForCausalLM.from_pretrained(trained()).to(dtype).save_pretrained(folder)
            AutoTokenizer.from_pretrained(trained()).save_pretrained(folder)
            (folder / "tokenizer.model").unlink(missing_ok=True)
            for ours, again in zip(before, scored(folder, [*TEXTS, SPECIAL]), strict=True):
                self.assertEqual(ours["pieces"], again["pieces"])
                self.assertAlmostEqual(
                    ours["log_probability"], again["log_probability"], delta=delta
                )
        self.assertEqual(
            len(AutoTokenizer.from_pretrained(folder)(TEXTS[0]).input_ids), before[0]["tokens"] + 1
        )
        tuned = train("tuned", "--init", folder, "--steps", 1)
        self.assertEqual(scored(tuned, [SPECIAL])[0]["pieces"], before[-1]["pieces"])
