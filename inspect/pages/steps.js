// The step view: one query's attention, worked out again from the model's q, k and v.
import { attend } from "./attend.js";
import { isAblated, labelNode, maps, pieces, sees, state, vectors } from "./maps.js";
import { byId, channels, fixed, heat, html, number, say } from "./shell.js";

/**
 * Draws a vector as a strip of colours, on a scale shared with the rest of `family`.
 * @param {number[][]} family
 */
function stripPainter(family) {
  const [warm, cold] = [channels("--heat"), channels("--cold")];
  const largest = Math.max(...family.map((vector) => Math.max(...vector.map(Math.abs))));
  return (/** @type {number[]} */ vector) => {
    const image = new ImageData(vector.length, 1);
    vector.forEach((value, at) => {
      image.data.set([...(value > 0 ? warm : cold), (255 * Math.abs(value)) / largest], 4 * at);
    });
    const canvas = html("canvas", { class: "strip", width: vector.length, height: 1 });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  };
}

/** @returns {[stage: "scores" | "scaled" | "masked" | "weights", name: string, formula: string][]} */
function stageColumns() {
  const [score, mask, weight] = [
    say("الدرجة", "Score"),
    say("القناع", "Mask"),
    say("الوزن", "Weight"),
  ];
  if (maps.attention === "linear") {
    return [
      ["scores", score, "φ(q) · φ(k)"],
      ["masked", mask, "j ≤ i"],
      ["weights", weight, "÷ Σ"],
    ];
  }
  return [
    ["scores", score, "q · k"],
    ["scaled", say("التحجيم", "Scaled"), `÷ √${maps.head_size}`],
    ["masked", mask, maps.attention === "window" ? `i − ${maps.window} < j ≤ i` : "j ≤ i"],
    ["weights", weight, "softmax"],
  ];
}

/** @param {string} name @param {string} formula */
const heading = (name, formula) => html("th", { scope: "col" }, name, html("br"), number(formula));

/** @param {string} name @param {number} position @param {number[]} vector */
const listing = (name, position, vector) => [
  html("dt", {}, number(`${name}[${position}]`), " ", labelNode(pieces[position].label)),
  html("dd", { class: `number ${name}` }, vector.map((value) => fixed(value, 4)).join("  ")),
];

/** @param {import("./maps.js").Update} update */
export function drawSteps(update) {
  const { q, k, v } = vectors();
  const { query } = state;
  const linear = maps.attention === "linear";
  /** @param {number} key */
  const visible = (key) => sees(pieces[query], pieces[key]);
  const stages = attend(q[query], k, v, { visible, scale: !linear, linear });
  const output = isAblated() ? stages.output.map(() => 0) : stages.output;
  const [keyStrip, valueStrip] = [stripPainter([q[query], ...k]), stripPainter(v)];
  const columns = stageColumns();

  byId("step-query").replaceChildren(labelNode(pieces[query].label), keyStrip(q[query]));
  byId("step-output").replaceChildren(valueStrip(output));
  byId("step-headings").replaceChildren(
    heading(say("الرمز", "Token"), "j"),
    heading(say("المفتاح", "Key"), "k"),
    ...columns.map(([, name, formula]) => heading(name, formula)),
    heading(say("القيمة", "Value"), "v"),
  );
  const rows = pieces.map(({ label }, key) => {
    const button = html("button", { type: "button" }, number(key), labelNode(label));
    button.ariaPressed = String(key === state.key);
    button.onclick = () => {
      update({ key });
      byId("step-rows").querySelectorAll("button")[key].focus();
    };
    const cells = columns.map(([stage]) => {
      const style = stage === "weights" ? `background: ${heat(stages.weights[key])}` : "";
      return html("td", { class: stage, style }, number(fixed(stages[stage][key], 4)));
    });
    return html(
      "tr",
      { class: visible(key) ? "" : "unseen" },
      html("th", { scope: "row" }, button),
      html("td", {}, keyStrip(k[key])),
      ...cells,
      html("td", {}, valueStrip(v[key])),
    );
  });
  byId("step-rows").replaceChildren(...rows);
  byId("listings").replaceChildren(
    ...listing("q", query, q[query]),
    ...listing("k", state.key, k[state.key]),
    ...listing("v", state.key, v[state.key]),
    ...listing("output", query, output),
  );
  byId("linear-note").hidden = !linear;
  byId("pieces-note").hidden = state.unit === "pieces" && !state.hideFirst;
}
