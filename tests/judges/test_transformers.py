"""transformers is an independent implementation of the same model."""

import itertools
import json
import re
import unicodedata
import unittest

import torch
from program import SCRATCH, STORIES, TEXTS, intibah, json_of, train, trained
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").double()


class Transformers(unittest.TestCase):
    def assert_close(self, ours, theirs, name=""):
        gap = (torch.as_tensor(ours) - theirs).abs().max() / theirs.abs().max()
        self.assertLess(gap.item(), 1e-4, name)

    def test_same_ids_on_normalised_text(self):
        tokenizer = AutoTokenizer.from_pretrained(trained(), split_special_tokens=True)
        for text in [*TEXTS, (STORIES / "egyptian.txt").read_text()[:9000]]:
            ours = json_of("tokenize", trained(), "--text", text)
            self.assertEqual(tokenizer(ours["normalized"]).input_ids, [1, *ours["ids"]])
            self.assertEqual(tokenizer.decode(ours["ids"]).removeprefix(" "), ours["normalized"])

    def test_same_logits_maps_and_loss(self):
        model = load(trained())
        for text in TEXTS:
            intibah("attention", trained(), "--text", text, "-o", SCRATCH / "maps.json", "--logits")
            ours = json.loads((SCRATCH / "maps.json").read_text())
            ids = torch.tensor([ours["ids"]])
            theirs = model(ids, output_attentions=True)
            self.assert_close(ours["logits"], theirs.logits[0])
            self.assert_close(ours["weights"], torch.cat(theirs.attentions))

        # `eval` takes the fused path, where `attention` takes the reference.
        (SCRATCH / "one.txt").write_text(TEXTS[0])
        ids = torch.tensor([[1, *json_of("tokenize", trained(), "--text", TEXTS[0])["ids"]]])
        self.assert_close(
            json_of("eval", trained(), SCRATCH / "one.txt")["loss"], model(ids, labels=ids).loss
        )

    def test_a_words_effect_is_that_of_its_mask_and_its_stand_ins(self):
        model, tokenizer = load(trained()), AutoTokenizer.from_pretrained(trained())
        text, words = "دخلت القطة ڤيلا", ("وسيكتبونها", "في")
        pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        goes_on = [re.match(r"<0x..>", p) or unicodedata.category(p[0])[0] in "LNM" for p in pieces]
        boundary = torch.tensor([not one for one in goes_on])
        ends = [len(tokenizer(" ".join(text.split()[:n])).input_ids) for n in range(4)]

        rows = model.get_input_embeddings().weight.detach()
        stems = [p for p in pieces if len(p.replace("▁", " ").encode()) >= 7 and p + "ة" in pieces]
        masculine, feminine = (
            rows[tokenizer.convert_tokens_to_ids([stem + ending for stem in stems])].mean(0)
            for ending in ("", "ة")
        )
        axis = torch.nn.functional.normalize(feminine - masculine, dim=0)

        def turned(x):
            return x - 2 * ((x - (feminine + masculine) / 2) @ axis).outer(axis)

        def log_probability(word, begin=0, end=0, stand_in=None):
            ids = torch.tensor([tokenizer(f"{text} {word}").input_ids])
            mask = torch.full((1, 1, ids.numel(), ids.numel()), -1e9).triu(1)
            inputs = rows[ids]
            if stand_in:
                inputs[0, begin:end] = stand_in(inputs[0, begin:end])
            else:
                mask[0, 0, ends[-2] :, begin:end] = -1e9
            logits = model(inputs_embeds=inputs, attention_mask=mask).logits
            logs = logits[0, ends[-1] - 1 :].log_softmax(1)
            edges = logs[:, boundary].logsumexp(1)
            return logs.gather(1, ids[0, ends[-1] :, None]).sum() + edges[-1] - edges[0]

        def margin(*change):
            return (log_probability(words[0], *change) - log_probability(words[1], *change)).item()

        ours = json_of("why", trained(), "--text", text, "--word", words[0], "--instead", words[1])
        self.assert_close(ours["probability"], log_probability(words[0]).exp())
        self.assert_close(ours["instead_probability"], log_probability(words[1]).exp())
        for word, span in zip(ours["words"], itertools.pairwise(ends), strict=True):
            blank = margin(*span, lambda _: rows.mean(0))
            without = (2 * margin(*span) + blank + 3 * margin(*span, turned)) / 6
            self.assertAlmostEqual(word["effect"], ours["margin"] - without, delta=1e-3)

    def test_same_gradients(self):
        # AdamW's first moment, after one step, is a fifth of the gradient. With the text one token
        # longer than the context, that step's sequence is the text, turned to start somewhere,
        # and perhaps with <s> in place of its first token.
        (SCRATCH / "train.txt").write_text(" ".join(TEXTS[:1] * 3))
        (SCRATCH / "val.txt").write_text(TEXTS[1])
        ids = [
            1,
            *json_of("tokenize", trained(), "--text", (SCRATCH / "train.txt").read_text())["ids"],
        ]
        model = load(trained())
        turns = [ids[start:] + ids[:start] for start in range(len(ids))]
        turns = torch.tensor(turns + [[1, *turn[1:]] for turn in turns])
        losses = torch.stack([model(turn[None], labels=turn[None]).loss for turn in turns])
        for kernels in ("fused", "reference"):
            flags = f"--steps 1 --batch-size 1 --context {len(ids) - 1} --optimizer adamw --clip 0"
            run = train(
                kernels,
                "--init",
                trained(),
                "--val",
                SCRATCH / "val.txt",
                *flags.split(),
                f"--kernels={kernels}",
                "--precision=float32",
                "--softmax=full",
                "--rows=plain",
                text=SCRATCH / "train.txt",
            )
            loss = json.loads((run / "metrics.jsonl").read_text())["loss"]
            model.zero_grad()
            losses[(losses - loss).abs().argmin()].backward(retain_graph=True)
            moments = load_file(run / "checkpoints/step-000001/optimizer.safetensors")
            for name, weights in model.named_parameters():
                if f"{name}.mean" in moments:
                    self.assert_close(5 * moments[f"{name}.mean"], weights.grad, name)
                else:  # An embedding's optimiser keeps only the mean square of each row.
                    squares = weights.grad.square().mean(1)
                    self.assert_close(100 * moments[f"{name}.square"], squares, name)

    def test_a_model_that_it_would_compute_wrongly_does_not_load(self):
        for flag, value in [("--positions", "sinusoidal"), ("--attention", "window")]:
            run = train(value, "--tokenizer", trained(), "--steps", 1, flag, value)
            with self.assertRaisesRegex(ValueError, "intibah"):
                load(run / "model")
