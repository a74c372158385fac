// The lesson: two small examples to play with, worked out again at every touch.
import { attend } from "./attend.js";
import { byId, fixed, heat, html, inputById, number, say, startPage, svg, token } from "./shell.js";

/** @typedef {number[][]} Matrix */

/** @param {string} name @param {string} caption @param {Matrix} matrix @param {string} note */
function figure(name, caption, matrix, note = "", digits = 4) {
  /** @param {number} value */
  const cell = (value) =>
    html(
      "td",
      name === "weights" ? { style: `background: ${heat(value)}` } : {},
      fixed(value, digits),
    );
  const rows = matrix.map((row) => html("tr", {}, ...row.map(cell)));
  return html(
    "figure",
    {},
    html("figcaption", {}, caption),
    html("table", { class: `number ${name}` }, ...rows),
    html("p", { class: "note" }, note),
  );
}

/** @param {Matrix} q @param {Matrix} k @param {Matrix} v @param {boolean} causal @param {boolean} scale */
function stagesOf(q, k, v, causal, scale) {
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
      scale
        ? say("بعد القسمة على جذر عدد الأبعاد.", "Divided by the root of the dimension.")
        : unchanged,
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
      note,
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
  const { figures, lastWeights } = stagesOf(widen(q, size), widen(k, size), v, causal, scale);

  byId("angle-value").textContent = `${fixed(degrees, 0)}°`;
  byId("dimension-value").textContent = inputById("dimension").ariaValueText = `d = ${size}`;
  byId("slope").textContent = fixed(Math.max(...lastWeights.map((w) => w * (1 - w))), 4);
  byId("inputs-a").replaceChildren(
    figure("q", say("الاستعلامات Q", "Queries Q"), q, "", 2),
    figure("k", say("المفاتيح K", "Keys K"), k, "", 2),
    figure("v", say("القيم V", "Values V"), v, "", 2),
  );
  byId("stages-a").replaceChildren(...figures);
  byId("plane-a").ariaLabel = say(
    "الاستعلام الثالث بين المفاتيح",
    "The third query among the keys",
  );
  byId("plane-a").replaceChildren(
    axes(),
    svg("circle", { class: "axis", r: 100 * Math.SQRT2 }),
    ...k.map((key, at) => arrow(key, `k${"₁₂₃"[at]}`, lastWeights[at])),
    arrow(q[2], "q₃"),
  );
}

function drawPronoun() {
  const words = ["القطة", "جريت", "هي"];
  const apart = 1 - inputById("closeness").valueAsNumber / 100;
  // prettier-ignore
  const x = [[1, 0, 1, 0], [0, 2, 0, 2], [1, apart, 1, apart]];
  const { figures, lastWeights } = stagesOf(x, x, x, false, true);
  const [scores, , , weights, output] = figures;

  byId("closeness-value").textContent = `${inputById("closeness").value}%`;
  byId("pronoun").replaceChildren(
    ...words.map((word, at) => {
      const label = token(word);
      label.style.background = heat(lastWeights[at]);
      return html("div", {}, label, number(fixed(lastWeights[at], 2)));
    }),
  );
  const rows = say("الصفوف بالترتيب: القطة، جريت، هي.", "The rows: the cat, ran, she.");
  byId("stages-b").replaceChildren(figure("x", "Q = K = V", x, rows, 2), scores, weights, output);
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
}

addEventListener("input", render);
startPage(["كيف يعمل الانتباه؟", "How does attention work?"], render);
