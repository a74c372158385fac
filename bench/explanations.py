"""How often `why` names the noun that decided. No figure here is a time."""

import csv
import itertools
import json
import math
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from harness import PROGRAM, Bench, call, row, table

# Each has masculine nouns, and then feminine ones.
Nouns = tuple[str, str]
BUILDINGS = ("المتجر المطعم المسرح البيت", "المدرسة المكتبة العيادة العمارة")
PLACES = ("الحي الشارع الوادي الملعب", "المدينة القرية الحديقة الساحة")
PEOPLE = ("الولد المعلم الأمير المهندس", "البنت المعلمة الأميرة السيدة")
OWNED = ("باب سقف جدار مدير", "نافذة بوابة حديقة غرفة")

# A text with two nouns, and the masculine and feminine forms of a word that may follow.
PATTERNS: list[tuple[str, Nouns, Nouns, str, str]] = [
    ("{} في وسط {}", BUILDINGS, PLACES, "يضم", "تضم"),
    ("{} خلف {}", BUILDINGS, PLACES, "قديم", "قديمة"),
    ("إن {} قرب {}", BUILDINGS, PLACES, "يحتاج", "تحتاج"),
    ("{} {}", OWNED, BUILDINGS, "كان", "كانت"),
    ("{} داخل {}", PEOPLE, BUILDINGS, "يعمل", "تعمل"),
    ("{} مع {}", PEOPLE, PEOPLE, "ذهب", "ذهبت"),
    ("وجدنا {} عند {}", PEOPLE, BUILDINGS, "وهو", "وهي"),
    ("نظرنا من {} إلى {}", BUILDINGS, PLACES, "الذي", "التي"),
]


def why(model: Path, text: str, word: str, rival: str) -> Any:
    return call(
        PROGRAM, "why", model, "--text", text, "--word", word, "--instead", rival, "--json"
    ).json


def names(answer: Any, noun: str) -> bool:
    return f"«{noun}»" in answer["verdict"].partition("of the words")[2]


def margins(bench: Bench, texts: list[str], word: str, rival: str) -> dict[str, float]:
    """In nats, from each word's surprisal, so that the judge shares no code with `why`."""
    lines = bench.scratch / "swaps.txt"
    lines.write_text("\n\n".join(f"{text} {form}" for text in texts for form in (word, rival)))
    output = call(PROGRAM, "eval", bench.model, lines, "--per-word", "--json").output
    bits = [json.loads(line)["words"][-1]["surprisal"] for line in output.splitlines()]
    return {text: (bits[2 * n + 1] - bits[2 * n]) * math.log(2) for n, text in enumerate(texts)}


def swaps(bench: Bench) -> None:
    """The truth is the one noun whose swap for nouns of the other gender flips the choice."""
    cases: Counter[str] = Counter()
    named: Counter[str] = Counter()
    largest: Counter[str] = Counter()
    for pattern, first_nouns, second_nouns, word, rival in PATTERNS:
        firsts, seconds = (
            [some.split() for some in nouns] for nouns in (first_nouns, second_nouns)
        )
        pairs = list(itertools.product(firsts[0] + firsts[1], seconds[0] + seconds[1]))
        margin = margins(bench, [pattern.format(*pair) for pair in pairs], word, rival)
        for first, second in pairs:
            text = pattern.format(first, second)
            genders = int(first in firsts[1]), int(second in seconds[1])
            swapped = {
                first: [pattern.format(other, second) for other in firsts[1 - genders[0]]],
                second: [pattern.format(first, other) for other in seconds[1 - genders[1]]],
            }
            deciding = [
                noun
                for noun, texts in swapped.items()
                if statistics.mean(margin[other] for other in texts) * margin[text] < 0
            ]
            is_tie = abs(margin[text]) < 0.4
            if first == second or is_tie or len(deciding) != 1:
                continue
            answer = why(bench.model, text, word, rival)
            strongest = max(answer["words"], key=lambda one: one["effect"] * answer["margin"])
            kind = ", ".join(("masculine", "feminine")[gender] for gender in genders)
            cases[kind] += 1
            named[kind] += names(answer, deciding[0])
            largest[kind] += strongest["word"] == deciding[0]
    table("The noun that a swap finds", "Nouns", "Cases", "Named", "Has the largest effect")
    for kind in sorted(cases):
        row(kind, cases[kind], named[kind], largest[kind])


def everyday(bench: Bench) -> None:
    """The sentences are model-written and model-labelled, without sight of the demo's grammar."""
    with Path(__file__).with_name("everyday.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    right = named = 0
    for case in cases:
        answer = why(bench.model, case["text"], case["word"], case["rival"])
        is_right = answer["margin"] >= math.log(2)
        right += is_right
        named += is_right and names(answer, case["noun"])
    table("Everyday sentences", "Sentences", "Right by 2 to 1", "Right, and the noun is named")
    row(len(cases), right, named)
