"""Writes a Hugging Face model's attention for `intibah attention MAPS.json`.

python maps_from_transformers.py MODEL TEXT MAPS.json
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

name, text, output = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModel.from_pretrained(name, attn_implementation="eager")  # The others keep no weights.

tokens = tokenizer(text, return_offsets_mapping=True)
with torch.no_grad():
    layers = model(torch.tensor([tokens.input_ids]), output_attentions=True).attentions

maps = {
    "text": text,
    "pieces": tokens.tokens(),
    "offsets": tokens.offset_mapping,
    "weights": torch.cat(layers).tolist(),  # [layer][head][query][key]
}
Path(output).write_text(json.dumps(maps))
