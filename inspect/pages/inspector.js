// The inspector's controls. Each changes `state`, and the views are drawn again from it.
import { drawModel, setUpModel } from "./heatmap.js";
import {
  isAblated,
  labelNode,
  maps,
  pieces,
  shownUnits,
  state,
  unitAt,
  weightsBetween,
} from "./maps.js";
import { drawSentence, setUpSentence } from "./sentence.js";
import { byId, heat, html, inputById, number, percent, startPage } from "./shell.js";
import { drawSteps } from "./steps.js";

/** @param {string} label @param {number} share */
const chip = (label, share) =>
  html("li", { style: `--share: ${100 * share}%` }, labelNode(label), number(percent(share)));

/** @param {import("./maps.js").Unit[]} units @param {Float64Array} row */
function drawSummary(units, row) {
  const chosen = units[unitAt(units, state.query)];
  const strongest = [...units.keys()].filter((key) => row[key] > 0).sort((a, b) => row[b] - row[a]);
  const predictions = maps.snapshots[state.snapshot].predictions[state.query];
  for (const slot of document.querySelectorAll(".query"))
    slot.replaceChildren(labelNode(chosen.label));
  byId("strongest").replaceChildren(
    ...strongest.slice(0, 4).map((key) => chip(units[key].label, row[key])),
  );
  byId("predictions").replaceChildren(
    ...predictions.map(({ label, probability }) => chip(label, probability)),
  );
  byId("ablated-note").hidden = !isAblated();
  byId("hidden-note").hidden = !state.hideFirst;
  if (state.hideFirst) {
    const all = [pieces[0], ...units];
    byId("hidden-share").textContent = percent(weightsBetween(all)[all.indexOf(chosen)][0]);
  }
}

function render() {
  const units = shownUnits();
  const chosen = unitAt(units, state.query);
  // A word's predictions and steps are those of its last piece, the one that has read all of it.
  state.query = units[chosen].end - 1;
  for (const name of /** @type {const} */ (["layer", "head", "unit", "view"])) {
    inputById(`${name}-${state[name]}`).checked = true;
  }
  const { step } = maps.snapshots[state.snapshot];
  byId("step").textContent = inputById("snapshot").ariaValueText = String(step);
  byId("model").hidden = state.view !== "model";
  byId("steps").hidden = state.view !== "steps";

  const weights = weightsBetween(units);
  const strongest = units[weights[chosen].indexOf(Math.max(...weights[chosen]))] ?? units[0];
  if (!state.keyChosen) state.key = strongest.end - 1;
  drawSummary(units, weights[chosen]);
  if (state.view === "model") drawModel(units, weights);
  else drawSteps(update);
  // Last, because a scroll bar that the others bring would move the text.
  drawSentence(units, weights[chosen]);
}

/** @type {import("./maps.js").Update} */
function update(change) {
  if ("query" in change || "key" in change) state.keyChosen = "key" in change;
  Object.assign(state, change);
  render();
}

/** @param {"layer" | "head"} name @param {unknown[]} items */
function addChoices(name, items) {
  for (const value of items.keys()) {
    const input = html("input", { type: "radio", name, value, id: `${name}-${value}` });
    input.onchange = () => update({ [name]: value });
    byId(`${name}s`).append(html("label", {}, input, String(value)));
  }
}

addChoices("layer", maps.snapshots[0].heads);
addChoices("head", maps.snapshots[0].heads[0]);
for (const unit of ["pieces", "words"]) byId(`unit-${unit}`).onchange = () => update({ unit });
for (const view of ["model", "steps"]) byId(`view-${view}`).onchange = () => update({ view });

const [hideFirst, enlarge, slider] = ["hide-first", "enlarge", "snapshot"].map(inputById);
hideFirst.disabled = pieces.length === 1;
hideFirst.onchange = () => update({ hideFirst: hideFirst.checked });
enlarge.onchange = () => {
  update({ enlarge: enlarge.checked });
  byId("cursor").scrollIntoView({ block: "nearest", inline: "center" });
};
slider.max = String(state.snapshot);
slider.value = slider.max;
slider.oninput = () => update({ snapshot: slider.valueAsNumber });
byId("training").hidden = maps.snapshots.length === 1;
byId("generated-note").hidden = maps.prompt_length >= pieces.length;
byId("scale").append(
  ...[0, 0.05, 0.25, 0.5, 1].map((weight) =>
    html("span", { style: `background: ${heat(weight)}` }, String(weight)),
  ),
);

setUpSentence(update);
setUpModel(update);
startPage(["إلامَ ينظر النموذج؟", "What does the model look at?"], render);
