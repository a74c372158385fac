// The live page: it runs the model on what is typed, and again with the heads that are switched off.
import { Labeller } from "./labels.js";
import { maps, state } from "./maps.js";
import { predict, runModel, unpackModel } from "./model.js";
import { Panel } from "./panel.js";
import { address, byId, inputById, remember, upTo } from "./shell.js";
import { START_TOKEN, Tokenizer } from "./tokenizer.js";

/**
 * @typedef {import("./model.js").TokenStages} Stages
 * @typedef {{
 *   model: import("./model.js").Model, tokenizer: Tokenizer, labeller: Labeller, off: Set<string>
 * }} Machine `off` names heads as LAYER.HEAD.
 */

const MOST_TOKENS = Math.min(maps.context, 512); // More would make the page wait.
const LONGEST_PIECE = 16; // In characters.

/** The ids of the `count` likeliest pieces. @param {number[]} chances @param {number} count */
function likeliest(chances, count) {
  /** @type {number[]} */
  let best = [];
  for (let id = 0; id < chances.length; id++) {
    if (best.length < count || chances[id] > chances[best[count - 1]])
      best = [...best, id].sort((a, b) => chances[b] - chances[a]).slice(0, count);
  }
  return best;
}

/** A box to type in, and the panel that shows what the model does with it. */
class TypedText {
  ids = [START_TOKEN];
  promptLength = 1;
  /** A space belongs to the piece after it, so one at the end is not yet among the ids. */
  endsInSpace = false;
  /** With every head. @type {Stages[]} */
  whole = [];
  /** Without the heads that are off. @type {Stages[]} */
  ablated = [];
  /** Scoring every piece is slow, so it is done only for a token that is chosen. @type {WeakMap<Stages, number[]>} */
  chances = new WeakMap();

  /** @param {Machine} machine @param {string} name Its name in the address. @param {string} text */
  constructor(machine, name, text) {
    this.machine = machine;
    this.name = name;
    this.panel = new Panel(this.read());
    this.box = /** @type {HTMLTextAreaElement} */ (this.panel.find("typed"));
    this.box.value = text;
    this.box.oninput = () => {
      this.encode();
      this.showEnd();
    };
    this.panel.find("typing").hidden = false;
    this.panel.find("most-tokens").textContent = String(MOST_TOKENS);
    this.panel.find("continue").onclick = () =>
      this.append(this.panel.reading.predictions(this.ids.length - 1)[0].id);
    this.encode();
  }

  encode() {
    const { tokenizer } = this.machine;
    const fitting = tokenizer.normalize(this.box.value).slice(0, 2 * LONGEST_PIECE * MOST_TOKENS);
    const ids = [START_TOKEN, ...tokenizer.encode(fitting)];
    this.endsInSpace = fitting.endsWith(" ") && ids.length <= MOST_TOKENS + 1;
    if (this.endsInSpace) ids.pop();
    this.panel.find("cut-note").hidden = ids.length <= MOST_TOKENS;
    this.ids = ids.slice(0, MOST_TOKENS);
    this.promptLength = this.ids.length;
    this.refresh();
  }

  /** Adds one of the model's own tokens. It stays that token until the text is edited. @param {number} id */
  append(id) {
    this.ids = [...this.ids, id];
    this.endsInSpace = false;
    this.refresh();
    const texts = this.panel.reading.tokens.map(({ text }) => text);
    this.box.value = this.machine.tokenizer.withoutPrefix(texts.join(""));
    this.showEnd();
    this.panel.find("continue").focus();
  }

  showEnd() {
    this.panel.choose(Infinity);
    remember({ [this.name]: this.box.value });
  }

  refresh() {
    const full = this.ids.length === MOST_TOKENS;
    this.panel.find("continue").toggleAttribute("disabled", full);
    this.panel.append = full ? undefined : (id) => this.append(id);
    this.panel.reading = this.read();
  }

  /** @param {Stages} token */
  chancesAfter(token) {
    const chances = this.chances.get(token) ?? predict(this.machine.model, token).probabilities;
    this.chances.set(token, chances);
    return chances;
  }

  /** @returns {import("./maps.js").Reading} */
  read() {
    const { model, tokenizer, labeller, off } = this.machine;
    const { ids, endsInSpace } = this;
    /** @type {import("./model.js").IsOff} */
    const isOff = (layer, head) => off.has(`${layer}.${head}`);
    const whole = (this.whole = runModel(model, ids, () => false, this.whole));
    const shown = (this.ablated = off.size > 0 ? runModel(model, ids, isOff, this.ablated) : whole);
    /** @param {number} layer @param {number} head */
    const stages = (layer, head) => shown.map(({ blocks }) => blocks[layer].heads[head]);
    return {
      ...labeller.show(ids),
      promptLength: this.promptLength,
      isOff,
      weights: (layer, head) => stages(layer, head).map(({ weights }) => weights),
      vectors: (layer, head) => {
        const all = stages(layer, head);
        return { q: all.map(({ q }) => q), k: all.map(({ k }) => k), v: all.map(({ v }) => v) };
      },
      predictions: (query) => {
        const [before, now] = [whole, shown].map((tokens) => {
          const chances = this.chancesAfter(tokens[query]);
          return endsInSpace && query === ids.length - 1 ? tokenizer.givenSpace(chances) : chances;
        });
        // What was likeliest before stays in sight, however far it has fallen.
        return [...new Set([...likeliest(now, 5), ...likeliest(before, 2)])].map((id) => ({
          id,
          label: labeller.labelAfter(ids.slice(0, query + 1), id),
          probability: now[id],
          before: off.size > 0 ? before[id] : undefined,
        }));
      },
    };
  }
}

/**
 * Fills `panels` with one text or two, and returns a function that draws the live controls.
 * @param {import("./maps.js").Live} live @param {Panel[]} panels @param {() => void} render
 */
export function startLive(live, panels, render) {
  const heads = upTo(maps.layers).flatMap((layer) => upTo(maps.heads).map((h) => `${layer}.${h}`));
  const asked = address().get("off")?.split(" ") ?? live.off;
  const off = new Set(heads.filter((name) => asked.includes(name)));
  const [tokenizer, labeller] = [new Tokenizer(live.tokenizer), new Labeller(live.tokenizer)];
  const machine = { model: unpackModel(maps), tokenizer, labeller, off };
  /** @type {TypedText[]} */
  const texts = [];
  /** @param {string} name @param {string} text */
  const addText = (name, text) => {
    texts.push(new TypedText(machine, name, address().get(name) ?? text));
    panels.push(texts[texts.length - 1].panel);
  };
  addText("text", live.text);
  if (!address().has("text") && maps.opening.query >= 0) panels[0].query = maps.opening.query;
  if (address().has("second")) addText("second", "");

  const [switchOff, second] = [inputById("switch-off"), inputById("second")];
  second.checked = texts.length > 1;
  second.onchange = () => {
    if (second.checked) {
      addText("second", texts[0].box.value);
      panels[1].query = panels[0].query;
    } else {
      texts.pop();
      panels.pop()?.parts.forEach((part) => part.remove());
    }
    render();
    remember({ second: texts[1]?.box.value });
  };
  switchOff.onchange = () => {
    off[switchOff.checked ? "add" : "delete"](`${state.layer}.${state.head}`);
    for (const text of texts) {
      text.ablated = [];
      text.refresh();
    }
    render();
    remember({ off: [...off].join(" ") });
  };
  for (const id of ["switch-off-label", "second-label"]) byId(id).hidden = false;
  byId("rough-note").hidden = maps.weights.lm_head.bits > 8;
  return () => {
    switchOff.checked = off.has(`${state.layer}.${state.head}`);
    byId("off-note").hidden = off.size === 0;
    byId("off-heads").textContent = [...off].join(", ");
  };
}
