// The live page: it runs the model on what is typed, and again with the heads that are switched off.
import { upTo } from "./arrays.js";
import { Labeller } from "./labels.js";
import { Lexicon } from "./lexicon.js";
import { headName, maps, state, unitAt } from "./maps.js";
import { predict, runModel, unpackModel } from "./model.js";
import { Panel, addCopyOf } from "./panel.js";
import { Question } from "./question.js";
import { address, byId, html, inputById, remember, token } from "./shell.js";
import { START_TOKEN, Tokenizer } from "./tokenizer.js";

/**
 * @typedef {import("./model.js").TokenStages} Stages
 * @typedef {{
 *   model: import("./model.js").Model, tokenizer: Tokenizer, labeller: Labeller,
 *   off: Set<string>, switches: import("./model.js").Switches, lexicon: Lexicon
 * }} Machine `off` names heads as LAYER.HEAD.
 */

const MOST_TOKENS = Math.min(maps.context, 512); // More would make the page wait.
const LONGEST_PIECE = 16; // In characters.
const SAMPLE_TEXT = "دخلت القطة الصغيرة الحديقة، ثم نامت";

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

/**
 * Where word `at` stands after an edit, or Infinity if it is gone.
 * @param {import("./maps.js").Unit[]} before @param {import("./maps.js").Unit[]} after @param {number} at
 */
function followEdit(before, after, at) {
  const moved = after.length - before.length;
  /** @param {number[]} indices @param {number} shift */
  const stays = (indices, shift) =>
    indices.every((index) => before[index].label === after[index + shift]?.label);
  const all = [...before.keys()];
  if (at >= before.length) return Infinity;
  if (moved === 0 || stays(all.slice(0, at + 1), 0)) return at;
  return stays(all.slice(at), moved) ? at + moved : Infinity;
}

/** A box to type in, with the question about its text and the panel that shows its attention. */
export class TypedText {
  ids = [START_TOKEN];
  promptLength = 1;
  /** What the reader typed. The box also shows the tokens that the model has added. */
  typed = "";
  /** A space belongs to the piece after it, so one at the end is not yet among the ids. */
  endsInSpace = false;
  /** With every head. @type {Stages[]} */
  whole = [];
  /** Without the heads that are off. @type {Stages[]} */
  shown = [];
  /** Scoring every piece is slow, so it is done only for a token that is chosen. @type {WeakMap<Stages, number[]>} */
  chances = new WeakMap();

  /** @param {Machine} machine @param {string} name Its name in the address. */
  constructor(machine, name) {
    this.machine = machine;
    this.name = name;
    this.panel = new Panel(this.read(), name);
    this.panel.parts.push(addCopyOf("question-template"));
    this.question = new Question(this);
    this.box = /** @type {HTMLTextAreaElement} */ (this.panel.find("typed"));
    this.box.oninput = () => {
      if (name === "second") remember({ "second-edited": true });
      this.edit();
    };
    this.panel.find("most-tokens").textContent = String(MOST_TOKENS);
    this.panel.find("continue").onclick = () =>
      this.append(this.panel.reading.predictions(this.ids.length - 1)[0].id);
  }

  /** Shows a text, and asks about its word `pick`. @param {string} text @param {number} pick @param {string} [rival] */
  open(text, pick, rival) {
    this.encode((this.box.value = text));
    const { words } = this.panel.reading;
    const place = pick < 0 ? words.length + pick : pick;
    Object.assign(this.question, { pick: place, word: "", rival, isRivalTyped: false });
    this.panel.query = pick === Infinity ? pick : this.question.query();
    this.panel.key = -1;
  }

  /** Takes over what the address holds. */
  restore() {
    const [text, added] = ["", "-added"].map((part) => address().get(this.name + part));
    if (text !== null) this.open(text, Infinity);
    const ids = (added?.split(" ") ?? []).map(Number);
    this.add(ids.filter((id) => id in this.machine.tokenizer.pieces));
    this.question.restore();
    this.panel.restore();
    this.question.ask();
  }

  /** Draws the text after a change, and keeps it in the address. */
  save(query = this.panel.query, pick = this.question.pick) {
    const added = this.ids.slice(this.promptLength).join(" ") || undefined;
    remember({ [this.name]: this.typed, [`${this.name}-added`]: added });
    this.question.set(pick, this.question.word, this.question.rival);
    this.panel.choose(query);
  }

  /** The chosen words stay chosen while the text round them changes. */
  edit() {
    const { panel, question } = this;
    const before = panel.reading.words;
    this.encode(this.box.value);
    const after = panel.reading.words;
    const pick = followEdit(before, after, question.pick);
    if (before[question.pick]?.label !== after[pick]?.label) {
      const isGone = pick >= after.length;
      Object.assign(question, { word: "", rival: isGone ? undefined : question.typedRival() });
    }
    const chosen = unitAt(before, panel.query);
    const word = chosen < 0 ? undefined : after[followEdit(before, after, chosen)];
    const fromEnd = word ? before[chosen].end - panel.query : 0;
    this.save(word ? Math.max(word.begin, word.end - fromEnd) : Infinity, pick);
  }

  /** @param {string} typed */
  encode(typed) {
    const { tokenizer } = this.machine;
    const read = tokenizer.normalize(typed).slice(0, 2 * LONGEST_PIECE * MOST_TOKENS);
    // Any number of spaces at the end, of any kind, count as one plain space.
    const fitting = read.replace(/\p{Zs}+$/u, " ");
    const ids = [START_TOKEN, ...tokenizer.encode(fitting)];
    this.endsInSpace = fitting.endsWith(" ") && ids.length <= MOST_TOKENS + 1;
    if (this.endsInSpace) ids.pop();
    this.panel.find("cut-note").hidden = ids.length <= MOST_TOKENS;
    this.typed = typed;
    this.ids = ids.slice(0, MOST_TOKENS);
    this.promptLength = this.ids.length;
    this.refresh();
  }

  /** Adds the model's own tokens. They stay those tokens until the text is edited. @param {number[]} ids */
  add(ids) {
    if (ids.length === 0) return;
    this.ids = [...this.ids, ...ids].slice(0, MOST_TOKENS);
    this.refresh();
    const texts = this.panel.reading.tokens.map(({ text }) => text);
    const [own, all] = [texts.slice(0, this.promptLength), texts].map((some) =>
      this.machine.tokenizer.withoutPrefix(some.join("")),
    );
    const added = all.slice(own.length);
    this.box.value = this.typed + (this.endsInSpace ? added.replace(/^ /, "") : added);
  }

  /** @param {number} id */
  append(id) {
    this.add([id]);
    Object.assign(this.question, { word: "", rival: undefined });
    this.save(Infinity, Infinity);
    this.panel.find("continue").focus({ preventScroll: true });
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
    const { model, tokenizer, labeller, off, switches } = this.machine;
    const { ids } = this;
    const afterSpace = this.endsInSpace ? this.promptLength - 1 : -1;
    const whole = (this.whole = runModel(model, ids, { isOff: () => false }, this.whole));
    const shown = (this.shown = off.size > 0 ? runModel(model, ids, switches, this.shown) : whole);
    /** @param {number} layer @param {number} head */
    const stages = (layer, head) => shown.map(({ blocks }) => blocks[layer].heads[head]);
    return {
      ...labeller.show(ids),
      promptLength: this.promptLength,
      isOff: switches.isOff,
      weights: (layer, head) => stages(layer, head).map(({ weights }) => weights),
      vectors: (layer, head) => {
        const all = stages(layer, head);
        return { q: all.map(({ q }) => q), k: all.map(({ k }) => k), v: all.map(({ v }) => v) };
      },
      predictions: (query) => {
        const [before, now] = [whole, shown].map((tokens) => {
          const chances = this.chancesAfter(tokens[query]);
          return query === afterSpace ? tokenizer.givenSpace(chances) : chances;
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

/** @param {import("./maps.js").Live} live @returns {Machine} */
function machineOf(live) {
  const heads = upTo(maps.layers * maps.heads).map(headName);
  const asked = address().get("off")?.split(" ") ?? live.off;
  const off = new Set(heads.filter((name) => asked.includes(name)));
  return {
    model: unpackModel(maps),
    tokenizer: new Tokenizer(live.tokenizer),
    labeller: new Labeller(live.tokenizer),
    off,
    switches: { isOff: (layer, head) => off.has(`${layer}.${head}`) },
    lexicon: new Lexicon(live.known_words, live.tokenizer.pieces),
  };
}

/** Opens the first text, and offers the examples. @param {import("./maps.js").Live} live @param {TypedText} first */
function openFirstText({ text, examples }, first) {
  /** @param {import("./maps.js").Example} example */
  const open = ({ text, word, rival }) => first.open(`${text} ${word}`, -1, rival);
  if (text !== undefined) {
    first.open(text, Infinity);
    const { query } = maps.opening;
    if (query >= 0) first.open(text, unitAt(first.panel.reading.words, query) + 1);
  } else if (examples.length > 0) open(examples[0]);
  else first.open(SAMPLE_TEXT, -1);
  first.restore();

  byId("examples").hidden = examples.length === 0;
  for (const example of examples) {
    // inspector.js opens the head.
    const attributes = { type: "button", "data-head": example.head };
    const button = html("button", attributes, token(`${example.text} ${example.word}`));
    button.onclick = () => {
      open(example);
      first.save();
    };
    byId("examples").append(button);
  }
}

/**
 * Fills `panels` with one text or two, and returns a function that draws the live controls.
 * @param {import("./maps.js").Live} live @param {Panel[]} panels @param {() => void} render
 */
export function startLive(live, panels, render) {
  const machine = machineOf(live);
  const { off } = machine;
  const texts = [new TypedText(machine, "text")];
  openFirstText(live, texts[0]);
  if (address().has("second")) (texts[1] = new TypedText(machine, "second")).restore();

  // A second text that the reader has edited is kept while it is out of sight. A mere copy is made
  // again, from the first text as it then stands.
  const [switchOff, second] = [inputById("switch-off"), inputById("second")];
  const showTexts = () => {
    const shown = texts.slice(0, second.checked ? 2 : 1).map(({ panel }) => panel);
    panels.splice(0, 2, ...shown);
    for (const part of texts[1]?.panel.parts ?? []) part.hidden = !second.checked;
  };
  second.checked = texts.length > 1 && !address().has("single");
  showTexts();
  second.onchange = () => {
    const [{ box, question, panel }] = texts;
    if (second.checked && !address().has("second-edited")) {
      texts[1] ??= new TypedText(machine, "second");
      texts[1].open(box.value, question.pick, question.rival);
      Object.assign(texts[1].question, {
        word: question.word,
        isRivalTyped: question.isRivalTyped,
      });
      texts[1].save(panel.query);
    }
    showTexts();
    render();
    remember({ single: second.checked ? undefined : true });
  };
  switchOff.onchange = () => {
    off[switchOff.checked ? "add" : "delete"](`${state.layer}.${state.head}`);
    for (const text of texts) {
      text.shown = [];
      text.refresh();
      text.question.ask();
    }
    render();
    remember({ off: [...off].join(" ") });
  };
  for (const id of ["switch-off-label", "live-options", "questions"]) byId(id).hidden = false;
  byId("generated-text-note").hidden = !live.generated;
  byId("rough-note").hidden = maps.weights.lm_head.bits > 8;
  return () => {
    const head = `${state.layer}.${state.head}`;
    switchOff.checked = off.has(head);
    byId("agreement-note").hidden = !live.agreement_heads?.includes(head);
    byId("off-note").hidden = off.size === 0;
    byId("off-heads").textContent = [...off].join(", ");
    for (const { question } of texts) question.draw();
  };
}
