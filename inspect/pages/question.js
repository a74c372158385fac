// The live page's first question: why this word? It shows what why.js finds.
import { upTo } from "./arrays.js";
import { chip, headButton, headName, labelNode, maps } from "./maps.js";
import { runModel } from "./model.js";
import { address, fixed, html, number, percent, remember, say, token } from "./shell.js";
import { baselinesOf, cautionsOn, directionOf, standingOut, verdictOf } from "./verdict.js";
import { WordChoice } from "./why.js";

/** @typedef {import("./verdict.js").Answer} Answer */

const LONGEST_QUESTION = 64; // In tokens. The model reads them again for each word and head.
const TYPING_PAUSE = 100; // Milliseconds without a key, before that work starts.
const LONGEST_CHECKED = 1000; // In characters. Later words are not looked up.
const HEADS_SHOWN = 8;

/** @param {string} text */
const isWord = (text) => /^[\p{L}\p{N}]/u.test(text);

/** Lets the browser paint and take keys. A timer would add 4 ms each time. */
const breathe = () =>
  new Promise((resume) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resume;
    port2.postMessage(0);
  });

/** @param {number} effect */
const signed = (effect) => (effect >= 0.005 ? "+" : "") + fixed(effect, 2);

/**
 * A button for each word. A run of Latin words or numbers, with any signs between them, goes in a
 * box that is read from the left, as it is in the text.
 * @param {string[]} labels
 */
function wordButtons(labels) {
  /** @param {string} label */
  const kindOf = (label) => {
    if (/^\p{N}+$/u.test(label)) return "N";
    if (/\p{Script=Arabic}/u.test(label) && isWord(label)) return "R";
    if (/^[.,:/٫٬]$/.test(label)) return ".";
    return isWord(label) ? "L" : "-";
  };
  const buttons = labels.map(() => html("button", { type: "button" }));
  // After a Latin word, numbers go with it. Otherwise only the parts of one number do.
  const runs = labels
    .map(kindOf)
    .join("")
    .matchAll(/L([LN.-]*[LN])?|N(\.N)*|./g);
  return Array.from(runs, ({ index, 0: run }) =>
    run.length > 1
      ? html("span", { dir: "ltr" }, ...buttons.slice(index, index + run.length))
      : buttons[index],
  );
}

/** @param {string[]} names @returns {Answer} */
const noAnswer = (names) => ({ names, chances: [], margin: 0, prior: 0, withAllHeads: 0 });

export class Question {
  /** Among the text's words. Past the last, it asks what comes next. */
  pick = Infinity;
  /** What the reader typed in place of the picked word. */
  word = "";
  /** Its rival, which may be none. While this is undefined, a rule gives it. @type {string | undefined} */
  rival;
  /** A rival that she typed outlasts a change of the word. One that an example gave does not. */
  isRivalTyped = false;
  /** @type {Answer | undefined} */
  answer;
  asked = 0;

  /** @param {import("./live.js").TypedText} text */
  constructor(text) {
    this.text = text;
    this.find = text.panel.find;
    this.boxes = /** @type {HTMLInputElement[]} */ (["asked-word", "rival"].map(this.find));
    const [wordBox, rivalBox] = this.boxes;
    wordBox.oninput = () => this.set(this.pick, wordBox.value, this.typedRival());
    rivalBox.oninput = () => {
      this.isRivalTyped = true;
      this.set(this.pick, this.word, rivalBox.value);
    };
  }

  typedRival = () => (this.isRivalTyped ? this.rival : undefined);

  /** Takes over what the address holds. */
  restore() {
    const [pick, word, rival] = ["pick", "word", "rival"].map((part) =>
      address().get(`${this.text.name}-${part}`),
    );
    if (Number(pick) >= 1)
      Object.assign(this, {
        pick: Math.floor(Number(pick)),
        word: word ?? "",
        rival: rival ?? undefined,
        isRivalTyped: !maps.live?.examples.some((example) => example.rival === rival),
      });
  }

  /** @param {number} pick @param {string} [rival] */
  set(pick, word = "", rival = undefined) {
    const { name } = this.text;
    Object.assign(this, { pick, word, rival });
    remember({
      [`${name}-pick`]: pick,
      [`${name}-word`]: word || undefined,
      [`${name}-rival`]: rival,
    });
    this.ask();
  }

  /** The words before the picked one, with the start token. */
  earlier = () => this.text.panel.reading.words.slice(0, this.pick);

  /** The token whose prediction is in question. */
  query = () => (this.earlier().at(-1)?.end ?? 1) - 1;

  /** The model's own next word. @param {import("./model.js").TokenStages[]} tokens */
  likeliestWord(tokens) {
    const { model, tokenizer, labeller, switches } = this.text.machine;
    const ids = tokens.map(({ id }) => id);
    const opens = (/** @type {number} */ id) => /^▁\p{L}/u.test(tokenizer.pieces[id]);
    for (let count = 0; count < 8; count++) {
      tokens = runModel(model, ids, switches, tokens);
      const logits = model.weights.lm_head.times(tokens[ids.length - 1].final);
      let [next, best] = [0, -Infinity];
      for (let id = 0; id < logits.length; id++)
        if (logits[id] > best && (count > 0 || opens(id))) [next, best] = [id, logits[id]];
      if (count > 0 && tokenizer.isBoundary[next]) break;
      ids.push(next);
    }
    return labeller.show(ids).words.at(-1)?.label ?? "";
  }

  /** The word in question and any rival, as the model reads them. @param {import("./model.js").TokenStages[]} text */
  names(text) {
    const { tokenizer, lexicon } = this.text.machine;
    const picked = this.text.panel.reading.words.at(this.pick);
    const word = tokenizer.normalize(this.word).trim() || picked?.label || this.likeliestWord(text);
    const rival = tokenizer.normalize(this.rival ?? lexicon.otherGender(word)).trim();
    return isWord(rival) && rival !== word ? [word, rival] : [word];
  }

  /** Whether the word in question has a space before it. @param {import("./model.js").TokenStages[]} text */
  isSpaced(text) {
    const { tokenizer } = this.text.machine;
    const { words, tokens } = this.text.panel.reading;
    const picked = words.at(this.pick);
    if (picked) return tokens[picked.begin].text.startsWith(" ");
    const before = tokenizer.pieces[text[text.length - 1].id];
    return tokenizer.hasSpacePrefix || !["<s>", "\n"].includes(before);
  }

  /** Works out the answer a little at a time, and gives up if the question changes meanwhile. */
  async ask() {
    const asked = ++this.asked;
    this.answer = undefined;
    this.draw();
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE));
    if (asked !== this.asked) return;

    const { machine, shown, whole } = this.text;
    const { tokenizer } = machine;
    const text = shown.slice(0, this.query() + 1);
    const names = this.names(text);
    /** @param {boolean} spaced */
    const spell = (spaced) => names.map((name) => tokenizer.encodeAsIs(spaced ? ` ${name}` : name));
    const ids = spell(this.isSpaced(text));
    const length = text.length + Math.max(...ids.map((one) => one.length));
    if (!isWord(names[0]) || length > Math.min(maps.context, LONGEST_QUESTION)) {
      this.answer = { ...noAnswer(names), words: [], heads: [] };
      return this.draw();
    }

    const choice = new WordChoice(machine, text, ids);
    const logs = ids.map((one) => choice.logProbability(one));
    const margin = logs[0] - (logs[1] ?? 0);
    const prior = new WordChoice(
      machine,
      text.slice(0, 1),
      spell(tokenizer.hasSpacePrefix),
    ).margin();
    const withAllHeads =
      shown === whole ? margin : choice.margin({ isOff: () => false }, whole.slice(0, text.length));
    /** @type {Answer} */
    const answer = { names, chances: logs.map(Math.exp), margin, prior, withAllHeads };
    this.answer = answer;

    const words = this.earlier().slice(1);
    const lastWord = words.at(-1)?.begin ?? 1;
    const trials = {
      words: words.map((word) => () => choice.marginWithoutWord(word, lastWord)),
      heads: upTo(maps.layers * maps.heads).map(
        (at) => () => choice.marginWithoutHead(Math.floor(at / maps.heads), at % maps.heads),
      ),
    };
    for (const kind of /** @type {const} */ (["words", "heads"])) {
      this.draw();
      const effects = [];
      for (const trial of trials[kind]) {
        await breathe();
        if (asked !== this.asked) return;
        effects.push(directionOf(answer) * (margin - trial()));
      }
      answer[kind] = effects;
    }
    this.draw();
  }

  draw() {
    const answer = this.answer ?? noAnswer([]);
    const deciding = standingOut(answer, "words");
    this.find("why").ariaBusy = String(!answer.heads);
    this.drawWords(answer.words ?? [], deciding);
    this.drawBoxes(answer);
    this.drawVerdict(answer);
    this.drawNotes(answer);
    this.drawHeads(answer.heads ?? [], deciding);
  }

  /** @param {Answer} answer */
  drawBoxes(answer) {
    const { names, chances } = answer;
    this.boxes.forEach((box, at) => {
      const typed = at === 0 ? this.word || undefined : this.rival;
      if (box !== document.activeElement && (this.answer || typed !== undefined))
        box.value = typed ?? names[at] ?? "";
      const share = at < chances.length ? chances[at] / Math.max(...chances) : 0;
      const isLikelier = at === (directionOf(answer) > 0 ? 0 : 1);
      box.parentElement?.style.setProperty("--share", `${100 * share}%`);
      box.parentElement?.classList.toggle("against", !isLikelier);
      box.nextElementSibling?.replaceChildren(at < chances.length ? percent(chances[at]) : "");
    });
  }

  /** @param {Answer} answer */
  drawVerdict(answer) {
    const isAnswered = answer.chances.length > 0;
    const off = [...this.text.machine.off];
    const labels = this.text.panel.reading.words.slice(1).map(({ label }) => label);
    this.find("refused-note").hidden = !this.answer || isAnswered;
    this.find("verdict").replaceChildren(...(isAnswered ? verdictOf(answer, labels, off) : []));
    this.find("baselines").replaceChildren(
      ...(isAnswered ? baselinesOf(answer, off.length > 0) : []),
    );
    const cautions = isAnswered ? cautionsOn(answer).join(" ") : "";
    this.find("cautions").textContent = cautions;
    this.find("cautions").hidden = cautions === "";
  }

  /** The notes that concern what was typed. @param {Answer} answer */
  drawNotes({ names, chances }) {
    const { machine, typed } = this.text;
    const { tokenizer, lexicon } = machine;
    const read = tokenizer.normalize(typed.slice(0, LONGEST_CHECKED));
    const unknown = lexicon.hardlyKnown([read, ...names].join(" "));
    this.find("unknown-note").hidden = unknown.length === 0;
    this.find("unknown").replaceChildren(token(unknown.slice(0, 5).join("، ")));
    const allTyped = [typed, this.word, this.rival].join(" ");
    this.find("vowels-note").hidden = !tokenizer.dropsDiacriticsOf(allTyped);
    this.find("no-rival-note").hidden = chances.length !== 1 || this.rival !== undefined;
    const riddle = this.find("riddle-note");
    riddle.hidden = !read.startsWith(String(riddle.dataset.text));
  }

  /** @param {number[]} effects @param {number[]} deciding */
  drawWords(effects, deciding) {
    const { panel } = this.text;
    const labels = [...panel.reading.words.slice(1).map(({ label }) => label), "…"];
    const picked = Math.min(this.pick, labels.length) - 1;
    const largest = Math.max(1, ...effects.map(Math.abs));
    // The buttons stay, so that a click which began on one is not lost when the answer comes.
    const row = this.find("picks");
    if (row.dataset.words !== labels.join("\n")) row.replaceChildren(...wordButtons(labels));
    row.dataset.words = labels.join("\n");
    row.querySelectorAll("button").forEach((button, at) => {
      const [effect = 0, isLast] = [effects[at], at === labels.length - 1];
      const colour = effect > 0 ? "heat" : "cold";
      button.style.background = `rgb(var(--${colour}) / ${(0.8 * Math.abs(effect)) / largest})`;
      button.replaceChildren(labelNode(labels[at]), number(at in effects ? signed(effect) : ""));
      button.ariaPressed = String(at === picked);
      button.classList.toggle("later", at > picked);
      button.classList.toggle("deciding", deciding.includes(at));
      button.disabled = !isLast && !isWord(labels[at]);
      button.title = isLast ? say("الكلمة التالية", "The next word") : "";
      button.onclick = () => {
        this.set(isLast ? Infinity : at + 1);
        panel.choose(isLast ? Infinity : this.query());
      };
    });
  }

  /** @param {number[]} effects @param {number[]} deciding */
  drawHeads(effects, deciding) {
    const largest = Math.max(1, ...effects.map(Math.abs));
    const on = [...effects.keys()].filter((at) => !this.text.machine.off.has(headName(at)));
    const ranked = on.sort((a, b) => effects[b] - effects[a]);
    const key = deciding.length > 0 ? this.earlier()[deciding[0] + 1].end - 1 : -1;
    this.find("deciding-heads").replaceChildren(
      ...ranked.slice(0, HEADS_SHOWN).map((at) => {
        const bar = chip(
          number(headName(at)),
          signed(effects[at]),
          Math.abs(effects[at]) / largest,
        );
        bar.classList.toggle("against", effects[at] < 0);
        return headButton(headName(at), bar, () => this.text.panel.choose(this.query(), key));
      }),
    );
  }
}
