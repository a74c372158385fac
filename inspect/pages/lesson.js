// The lesson: two small examples of attention to play with, worked out again at every touch.
import { attend } from "./attend.js";
import { figure } from "./matrix.js";
import {
  byId,
  fixed,
  heat,
  html,
  inputById,
  keepInAddress,
  number,
  say,
  startPage,
  svg,
  token,
} from "./shell.js";
import { drawWalkthrough, setUpWalkthrough } from "./walkthrough.js";

/** @typedef {import("./matrix.js").Matrix} Matrix */

/** @param {string} letter */
const numbered = (letter) => [..."₁₂₃"].map((index) => letter + index);

/**
 * @param {Matrix} q @param {Matrix} k @param {Matrix} v
 * @param {{causal: boolean, scale: boolean, queries: string[], keys: string[]}} example
 */
function stagesOf(q, k, v, { causal, scale, queries, keys }) {
  const rows = q.map((query, at) =>
    attend(query, k, v, { visible: (key) => !causal || key <= at, scale }),
  );
  const unchanged = say("هذه المرحلة متوقفة.", "Switched off.");
  /** @type {[keyof ReturnType<typeof attend>, string, string][]} */
  const stages = [
    [
      "scores",
      say("الدرجات", "Scores"),
      say("حاصل ضرب استعلام الصف في مفتاح العمود.", "The row's query times the column's key."),
    ],
    [
      "scaled",
      say("التحجيم", "Scaled"),
      scale ? say(`بعد القسمة على جذر ${q[0].length}.`, `Divided by √${q[0].length}.`) : unchanged,
    ],
    [
      "masked",
      say("القناع", "Masked"),
      causal
        ? say("درجة كل رمز لاحق سالب ما لا نهاية.", "Later tokens score minus infinity.")
        : unchanged,
    ],
    [
      "weights",
      say("الأوزان", "Weights"),
      say("تجعل softmax مجموع كل صف واحدًا.", "The softmax makes each row sum to one."),
    ],
    [
      "output",
      say("الناتج", "Output"),
      say("مزيج من القيم بنِسَب الأوزان.", "The values, mixed in those proportions."),
    ],
  ];
  const figures = stages.map(([stage, caption, note]) =>
    figure(
      stage,
      caption,
      rows.map((row) => row[stage]),
      {
        rows: queries,
        columns: stage === "output" ? undefined : keys,
        note,
        shares: stage === "weights",
      },
    ),
  );
  return { figures, lastWeights: rows[rows.length - 1].weights };
}

/**
 * A key wears a disc whose area is its weight. The query, which has none, is the arrow that moves.
 * @param {number[]} vector @param {string} name @param {number} [weight]
 */
function arrow([x, y], name, weight) {
  const length = 100 * Math.hypot(x, y);
  const turn = `rotate(${(-180 / Math.PI) * Math.atan2(y, x)})`;
  const radius = 28 * Math.sqrt(weight ?? 0);
  // Names sit beside the tips, the query's on the other side, so that they never coincide.
  const side = (weight === undefined ? 38 : -46) / length;
  return svg(
    "g",
    { class: weight === undefined ? "arrow moving" : "arrow" },
    svg("circle", { cx: 100 * x, cy: -100 * y, r: radius, fill: heat(weight ?? 0) }),
    svg("path", { d: `M0 0H${length}m-9 -6l9 6l-9 6`, transform: turn }),
    svg("text", { x: 100 * (x - side * y), y: -100 * (y + side * x) }, name),
  );
}

const axes = () => svg("path", { class: "axis", d: "M-300 0H300M0 -300V300" });

/**
 * Repeats each row to `size` entries, shrunk so that dot products grow as √size.
 * @param {Matrix} matrix @param {number} size
 */
const widen = (matrix, size) =>
  matrix.map((row) => Array.from({ length: size }, (_, at) => row[at % 2] * (2 / size) ** 0.25));

function drawThreeTokens() {
  const degrees = inputById("angle").valueAsNumber;
  const size = 2 ** inputById("dimension").valueAsNumber;
  const angle = (degrees * Math.PI) / 180;
  // prettier-ignore
  const [k, v] = [[[1, 0], [0, 1], [1, 1]], [[1, 0], [0, 2], [3, 1]]];
  const q = [k[0], k[1], [Math.SQRT2 * Math.cos(angle), Math.SQRT2 * Math.sin(angle)]];
  const [causal, scale] = ["causal", "scale"].map((id) => inputById(id).checked);
  const [queries, keys] = ["q", "k"].map(numbered);
  const [wideQ, wideK] = [widen(q, size), widen(k, size)];
  const { figures, lastWeights } = stagesOf(wideQ, wideK, v, { causal, scale, queries, keys });

  byId("angle-value").textContent = `${fixed(degrees, 0)}°`;
  byId("dimension-value").textContent = inputById("dimension").ariaValueText = `d = ${size}`;
  byId("slope").textContent = fixed(Math.max(...lastWeights.map((w) => w * (1 - w))), 4);
  byId("third-weights").textContent = lastWeights.map((weight) => fixed(weight, 2)).join(" · ");
  byId("collapsed").hidden = Math.max(...lastWeights) < 0.99;
  byId("wide-note").hidden = size <= 4;
  byId("inputs-a").replaceChildren(
    figure("q", say("الاستعلامات Q", "Queries Q"), wideQ, { rows: queries, digits: 2 }),
    figure("k", say("المفاتيح K", "Keys K"), wideK, { rows: keys, digits: 2 }),
    figure("v", say("القيم V", "Values V"), v, { rows: numbered("v"), digits: 2 }),
  );
  byId("stages-a").replaceChildren(...figures);
  byId("plane-a").ariaLabel = say(
    "الاستعلام الثالث بين المفاتيح",
    "The third query among the keys",
  );
  byId("plane-a").replaceChildren(
    axes(),
    svg("circle", { class: "axis", r: 100 * Math.SQRT2 }),
    ...k.map((key, at) => arrow(key, keys[at], lastWeights[at])),
    arrow(q[2], "q₃"),
  );
}

function drawPronoun() {
  const words = ["القطة", "جَرَتْ", "هي"];
  const apart = 1 - inputById("closeness").valueAsNumber / 100;
  // prettier-ignore
  const x = [[1, 0, 1, 0], [0, 2, 0, 2], [1, apart, 1, apart]];
  const { figures, lastWeights } = stagesOf(x, x, x, {
    causal: false,
    scale: true,
    queries: words,
    keys: words,
  });
  const [scores, scaled, , weights, output] = figures;

  byId("closeness-value").textContent = `${inputById("closeness").value}%`;
  byId("pronoun").replaceChildren(
    ...words.map((word, at) => {
      const label = token(word);
      label.style.background = heat(lastWeights[at]);
      return html("div", {}, label, number(fixed(lastWeights[at], 2)));
    }),
  );
  const inputs = figure("x", "Q = K = V", x, { rows: words, digits: 2 });
  byId("stages-b").replaceChildren(inputs, scores, scaled, weights, output);
  // The last two entries repeat the first two, so a plane shows the vectors without loss.
  byId("plane-b").ariaLabel = say("متّجهات الكلمات الثلاث", "The three words' vectors");
  byId("plane-b").replaceChildren(
    axes(),
    arrow(x[0], words[0], lastWeights[0]),
    arrow(x[1], words[1], lastWeights[1]),
    arrow(x[2], words[2]),
  );
}

function render() {
  drawThreeTokens();
  drawPronoun();
  drawWalkthrough();
}

setUpWalkthrough();
for (const input of document.querySelectorAll("input")) keepInAddress(input);
addEventListener("input", render);
startPage(["من الانتباه إلى الكلمة التالية", "From attention to the next word"], render);
