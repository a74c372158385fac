// One text's part of the inspector: the query that is chosen in it, and its views.
import { heatMapView } from "./heatmap.js";
import { chip, labelNode, sees, state, unitAt, unitsOf, weightsBetween } from "./maps.js";
import { sentenceView } from "./sentence.js";
import { address, byId, clamp, html, percent, remember } from "./shell.js";
import { drawSteps } from "./steps.js";

/**
 * @typedef {object} Scene What the views draw.
 * @property {import("./maps.js").Reading} reading
 * @property {import("./maps.js").Unit[]} units The pieces or words that are shown.
 * @property {Float64Array[]} weights Between those units.
 * @property {number} chosen The query's unit.
 * @property {number} query The query's and the key's positions among the tokens.
 * @property {number} key
 */

/** @param {string} template Its copy goes at the end of the element that holds it. */
export function addCopyOf(template) {
  const { content, parentElement } = /** @type {HTMLTemplateElement} */ (byId(template));
  const copy = /** @type {HTMLElement} */ (content.children[0].cloneNode(true));
  parentElement?.append(copy);
  return copy;
}

/** @param {string} label @param {number} share @param {number} [before] With no head off. */
function shareChip(label, share, before) {
  const change = before === undefined ? "" : `${percent(before)} → `;
  return chip(labelNode(label), change + percent(share), share, before);
}

export class Panel {
  parts = [addCopyOf("text-template"), addCopyOf("details-template")];
  query = Infinity; // The last token, until the reader chooses one.
  key = -1; // The query's strongest at first. It changes by itself only when it is masked.
  lastQuery = -1;
  /** Set on a live page, where a prediction can be added. @type {((id: number) => void) | undefined} */
  append;

  /** @param {import("./maps.js").Reading} reading @param {string} name Its name in the address. */
  constructor(reading, name) {
    this.reading = reading;
    this.name = name;
    this.drawSentence = sentenceView(this);
    this.drawHeatMap = heatMapView(this);
  }

  /** @param {string} name A class. */
  find = (name) =>
    /** @type {HTMLElement} */ (
      this.parts.map((part) => part.querySelector(`.${name}`)).find(Boolean)
    );

  /** @param {number} query @param {number} key */
  choose(query, key = this.key) {
    // The reader may also choose a key that is masked.
    if (key !== this.key) this.lastQuery = query;
    Object.assign(this, { query, key });
    this.draw();
    remember({ [`${this.name}-query`]: query, [`${this.name}-key`]: this.key });
  }

  /** Takes over what the address holds. */
  restore() {
    for (const part of /** @type {const} */ (["query", "key"])) {
      const kept = Number(address().get(`${this.name}-${part}`) ?? NaN);
      if (kept >= 0) this[part] = Math.floor(kept);
    }
  }

  draw() {
    const { reading } = this;
    const all = unitsOf(reading);
    const units = all.slice(state.hideFirst && all.length > 1 ? 1 : 0);
    const chosen = unitAt(units, clamp(this.query, 0, reading.tokens.length - 1));
    const weights = weightsBetween(reading, units);
    // Heads park much weight on the first token, which tells nothing.
    const telling = weights[chosen].map((weight, at) => (units[at].begin > 0 ? weight : 0));
    const strongest = units[telling.indexOf(Math.max(...telling))] ?? units[0];
    // A word's predictions and steps are those of its last piece, the one that has read all of it.
    const query = units[chosen].end - 1;
    // A key stays while the query can see it, so that heads and steps can be compared on it.
    const kept = this.key < 0 ? undefined : units[unitAt(units, this.key)];
    const isOutOfSight = !kept || (!sees(units[chosen], kept) && this.lastQuery !== query);
    if (isOutOfSight) this.key = strongest.end - 1;
    this.lastQuery = query;
    const { key } = this;
    // The first token was the only choice, and is not worth keeping.
    if (isOutOfSight && query === 0) this.key = -1;
    const scene = { reading, units, weights, chosen, query, key };

    this.drawSummary(scene);
    this.find("hidden-note").hidden = units.length === all.length;
    if (units.length < all.length)
      this.find("hidden-share").textContent = percent(weightsBetween(reading, all)[chosen + 1][0]);
    this.find("model").hidden = state.view === "steps";
    this.find("steps").hidden = state.view === "model";
    if (state.view !== "steps") this.drawHeatMap(scene);
    if (state.view !== "model") drawSteps(this, scene);
    // Last, because a scroll bar that the others bring would move the text.
    this.drawSentence(scene);
  }

  /** @param {Scene} scene */
  drawSummary({ reading, units, weights, chosen, query }) {
    const row = weights[chosen];
    const keys = [...units.keys()].filter((key) => row[key] > 0).sort((a, b) => row[b] - row[a]);
    for (const slot of this.parts.flatMap((part) => [...part.querySelectorAll(".query")]))
      slot.replaceChildren(labelNode(units[chosen].label));
    this.find("strongest").replaceChildren(
      ...keys.slice(0, 4).map((key) => html("li", {}, shareChip(units[key].label, row[key]))),
    );
    const predictions = reading.predictions(query);
    const append = query === reading.tokens.length - 1 ? this.append : undefined;
    this.find("predictions").replaceChildren(
      ...predictions.map(({ id, label, probability, before }) => {
        if (!append) return html("li", {}, shareChip(label, probability, before));
        const button = html("button", { type: "button" }, shareChip(label, probability, before));
        button.onclick = () => append(id);
        return html("li", {}, button);
      }),
    );
    this.find("predicted").hidden = predictions.length === 0;
    this.find("append-note").hidden = !append;
    this.find("generated-note").hidden = reading.promptLength >= reading.tokens.length;
    this.find("words-note").hidden = state.unit !== "words";
    this.find("ablated-note").hidden = !reading.isOff(state.layer, state.head);
  }
}
