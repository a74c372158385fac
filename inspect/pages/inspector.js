// The inspector's controls. Each changes `state`, and the panels are drawn again from it.
import { upTo } from "./arrays.js";
import { startLive } from "./live.js";
import { maps, recordedReading, state } from "./maps.js";
import { Panel } from "./panel.js";
import { address, byId, html, inputById, keepInAddress, remember, startPage } from "./shell.js";

/** @type {Panel[]} */
const panels = [];
const CHOICES = /** @type {const} */ (["layer", "head", "unit", "view"]);

function render() {
  for (const name of CHOICES) inputById(`${name}-${state[name]}`).checked = true;
  drawOwnControls();
  for (const panel of panels) panel.draw();
}

/** @param {Partial<typeof state>} change */
function update(change) {
  Object.assign(state, change);
  render();
  remember(change);
}

/** Shows the program's own reading of a text, with a slider if it has several checkpoints. @param {import("./maps.js").Snapshot[]} snapshots */
function startRecorded(snapshots) {
  const readings = snapshots.map(recordedReading);
  const slider = inputById("snapshot");
  slider.max = String(snapshots.length - 1);
  slider.value = slider.max;
  keepInAddress(slider);
  slider.oninput = render;
  byId("training").hidden = snapshots.length === 1;
  panels.push(new Panel(readings[0], "text"));
  panels[0].restore();
  return () => {
    panels[0].reading = readings[slider.valueAsNumber];
    byId("step").textContent = slider.ariaValueText = String(snapshots[slider.valueAsNumber].step);
  };
}

for (const [name, count] of Object.entries({ layer: maps.layers, head: maps.heads })) {
  for (const value of upTo(count)) {
    const input = html("input", { type: "radio", name, value, id: `${name}-${value}` });
    byId(`${name}s`).append(html("label", {}, input, String(value)));
  }
}
// Another program's maps have no queries, keys or values to take steps with, and a changed model's
// steps are not the ones that the page knows.
byId("changed-note").hidden = !maps.changed;
if (maps.head_size === 0 || maps.changed)
  for (const id of ["view-steps", "view-both"]) byId(id).parentElement?.remove();
for (const name of CHOICES) {
  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (
    document.getElementsByName(name)
  )) {
    const change = { [name]: typeof state[name] === "number" ? Number(input.value) : input.value };
    input.onchange = () => update(change);
    if (address().get(name) === input.value) Object.assign(state, change);
  }
}
const hideFirst = inputById("hide-first");
hideFirst.checked = state.hideFirst = address().get("hideFirst") === "true";
hideFirst.onchange = () => update({ hideFirst: hideFirst.checked });
// A button's own handler may have replaced it, but the event's path still holds it.
addEventListener("click", (event) => {
  const path = event.composedPath().filter((node) => node instanceof HTMLElement);
  const [layer, head] =
    path
      .find((node) => node.dataset.head)
      ?.dataset.head?.split(".")
      .map(Number) ?? [];
  if (layer === undefined) return;
  const isReason = path.includes(byId("questions"));
  update(isReason ? { layer, head, view: "both" } : { layer, head });
  if (isReason) byId("options").scrollIntoView();
  // The lists of heads have been drawn anew, so the focus needs a new place.
  if (!path.includes(byId("examples"))) inputById(`head-${head}`).focus({ preventScroll: true });
});

const drawOwnControls = maps.live
  ? startLive(maps.live, panels, render)
  : startRecorded(maps.snapshots ?? []);
startPage(
  maps.live
    ? ["لماذا هذه الكلمة؟", "Why this word?"]
    : ["إلامَ ينظر النموذج؟", "What does the model look at?"],
  render,
);
