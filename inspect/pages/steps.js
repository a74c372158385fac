// The step view: one query's attention, worked out again from the model's q, k and v.
import { attend } from "./attend.js";
import { labelNode, maps, piecesOf, sees, state } from "./maps.js";
import { channels, clamp, fixed, heat, html, number, say } from "./shell.js";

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
const heading = (name, formula, kind = "") =>
  html("th", { scope: "col", class: kind }, name, html("br"), number(formula));

/**
 * Tab stops only at the chosen key, and the arrows move from there.
 * @param {import("./panel.js").Panel} panel @param {number} query @param {number} key
 * @param {string} label @param {boolean} chosen
 */
function keyButton(panel, query, key, label, chosen) {
  const attributes = { type: "button", tabindex: chosen ? 0 : -1, "aria-pressed": `${chosen}` };
  const button = html("button", attributes, number(key), labelNode(label));
  /** @param {number} to */
  const choose = (to) => {
    panel.choose(query, clamp(to, 0, panel.reading.tokens.length - 1));
    panel.find("step-rows").querySelectorAll("button")[panel.key].focus();
  };
  button.onclick = () => choose(key);
  button.onkeydown = (event) => {
    const to = { ArrowUp: key - 1, ArrowDown: key + 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(to);
  };
  return button;
}

/** @param {import("./panel.js").Panel} panel @param {import("./panel.js").Scene} scene */
export function drawSteps(panel, { reading, query, key: chosenKey }) {
  const { find } = panel;
  const pieces = piecesOf(reading);
  const { q, k, v } = reading.vectors(state.layer, state.head);
  const linear = maps.attention === "linear";
  /** @param {number} key */
  const visible = (key) => sees(pieces[query], pieces[key]);
  const stages = attend(q[query], k, v, { visible, scale: !linear, linear });
  if (reading.isOff(state.layer, state.head)) stages.output.fill(0);
  const [keyStrip, valueStrip] = [stripPainter([q[query], ...k]), stripPainter(v)];
  const columns = stageColumns();

  find("step-query").replaceChildren(labelNode(pieces[query].label), keyStrip(q[query]));
  find("step-output").replaceChildren(valueStrip(stages.output));
  find("step-headings").replaceChildren(
    heading(say("الرمز", "Token"), "j"),
    heading(say("المفتاح", "Key"), "k"),
    ...columns.map(([stage, name, formula]) => heading(name, formula, `${stage}-heading`)),
    heading(say("القيمة", "Value"), "v"),
  );
  // These two rows stay in sight, however far the table is scrolled.
  const strongest = stages.weights.indexOf(Math.max(...stages.weights));
  /** @param {number} key */
  const kindOf = (key) => (key === query ? "own" : key === strongest ? "strongest-key" : "");
  const rows = pieces.map(({ label }, key) => {
    const cells = columns.map(([stage]) => {
      const style = stage === "weights" ? `--shade: ${heat(stages.weights[key])}` : "";
      return html("td", { class: stage, style }, number(fixed(stages[stage][key], 4)));
    });
    return html(
      "tr",
      { class: visible(key) ? kindOf(key) : "unseen" },
      html("th", { scope: "row" }, keyButton(panel, query, key, label, key === chosenKey)),
      html("td", {}, keyStrip(k[key])),
      ...cells,
      html("td", {}, valueStrip(v[key])),
    );
  });
  find("step-rows").replaceChildren(...rows);

  /** @param {string} name @param {number} position @param {number[]} vector */
  const listing = (name, position, vector) => [
    html("dt", {}, number(`${name}[${position}]`), " ", labelNode(pieces[position].label)),
    html("dd", { class: `number ${name}` }, vector.map((value) => fixed(value, 4)).join("  ")),
  ];
  find("listings").replaceChildren(
    ...listing("q", query, q[query]),
    ...listing("k", chosenKey, k[chosenKey]),
    ...listing("v", chosenKey, v[chosenKey]),
    ...listing("output", query, stages.output),
  );
  find("linear-note").hidden = !linear;
  find("pieces-note").hidden = state.unit === "pieces" && !state.hideFirst;
}
