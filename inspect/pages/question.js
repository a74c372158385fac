// The live page's first question: why this word? It shows what why.js finds.
import { chip, headButton, headName, labelNode, maps } from "./maps.js";
import { runModel } from "./model.js";
import { address, fixed, html, number, percent, remember, say, upTo } from "./shell.js";
import { WordChoice, otherGender, standingOut } from "./why.js";

/**
 * @typedef {object} Answer It fills in as the model is run again and again.
 * @property {string[]} names The word, and any rival.
 * @property {number[]} chances Theirs.
 * @property {number} margin
 * @property {number} alone The margin with every word but the last hidden.
 * @property {number[]} [words] The effects of the earlier words.
 * @property {number[]} [heads] The effects of the heads, layer by layer.
 */

const LONGEST_QUESTION = 64; // In tokens. The model reads them again for each word and head.
const TYPING_PAUSE = 100; // Milliseconds without a key, before that work starts.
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

/** @param {string} word */
const quoted = (word) => html("b", {}, "«", labelNode(word), "»");

export class Question {
  /** Among the text's words. Past the last, it asks what comes next. */
  pick = Infinity;
  /** What the reader typed in place of the picked word. */
  word = "";
  /** What she typed as its rival, which may be none. Until then, a rule gives it. @type {string | undefined} */
  rival;
  /** @type {Answer | undefined} */
  answer;
  asked = 0;

  /** @param {import("./live.js").TypedText} text */
  constructor(text) {
    this.text = text;
    this.find = text.panel.find;
    this.boxes = /** @type {HTMLInputElement[]} */ (["asked-word", "rival"].map(this.find));
    for (const box of this.boxes) {
      box.oninput = () => {
        if (box === this.boxes[0]) this.set(this.pick, box.value);
        else this.set(this.pick, this.word, box.value);
      };
    }
  }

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

  /** Works out the answer a little at a time, and gives up if the question changes meanwhile. */
  async ask() {
    const asked = ++this.asked;
    this.answer = undefined;
    this.draw();
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE));
    if (asked !== this.asked) return;

    const { machine, shown, panel } = this.text;
    const { tokenizer } = machine;
    const [words, text] = [this.earlier().slice(1), shown.slice(0, this.query() + 1)];
    const picked = panel.reading.words.at(this.pick);
    const word = tokenizer.normalize(this.word).trim() || picked?.label || this.likeliestWord(text);
    const rival = tokenizer.normalize(this.rival ?? otherGender(word, tokenizer)).trim();
    const names = isWord(rival) && rival !== word ? [word, rival] : [word];
    const before = tokenizer.pieces[text[text.length - 1].id];
    const spaced = picked
      ? panel.reading.tokens[picked.begin].text.startsWith(" ")
      : tokenizer.hasSpacePrefix || !["<s>", "\n"].includes(before);
    const ids = names.map((name) => tokenizer.encodeAsIs(spaced ? ` ${name}` : name));
    const length = text.length + Math.max(...ids.map((one) => one.length));
    if (!isWord(word) || length > Math.min(maps.context, LONGEST_QUESTION)) {
      this.answer = { names, chances: [], margin: 0, alone: 0, words: [], heads: [] };
      return this.draw();
    }

    const choice = new WordChoice(machine, text, ids);
    const logs = ids.map((one) => choice.logProbability(one));
    const margin = logs[0] - (logs[1] ?? 0);
    const lastWord = words.at(-1)?.begin ?? 1;
    const alone = choice.marginHiding(1, lastWord, lastWord);
    /** @type {Answer} */
    const answer = (this.answer = { names, chances: logs.map(Math.exp), margin, alone });
    const trials = {
      words: words.map((one) => () => choice.marginHiding(one.begin, one.end, lastWord)),
      heads: upTo(maps.layers * maps.heads).map(
        (at) => () => choice.marginWithout(Math.floor(at / maps.heads), at % maps.heads),
      ),
    };
    for (const kind of /** @type {const} */ (["words", "heads"])) {
      this.draw();
      const effects = [];
      for (const trial of trials[kind]) {
        await breathe();
        if (asked !== this.asked) return;
        effects.push(margin - trial());
      }
      answer[kind] = effects;
    }
    this.draw();
  }

  draw() {
    const {
      names = [],
      chances = [],
      margin = 0,
      alone = 0,
      words = [],
      heads,
    } = this.answer ?? {};
    const direction = names.length > 1 && margin < 0 ? -1 : 1;
    const lastDecides =
      names.length > 1 &&
      words.length > 0 &&
      direction * alone > (Math.abs(margin) * 2) / 3 &&
      words.every((effect) => direction * effect < direction * alone);
    const deciding = lastDecides ? [words.length - 1] : standingOut(words, direction);
    this.drawWords(words, lastDecides ? words.with(-1, alone) : words, deciding);

    this.boxes.forEach((box, at) => {
      const typed = at === 0 ? this.word || undefined : this.rival;
      if (box !== document.activeElement && (this.answer || typed !== undefined))
        box.value = typed ?? names[at] ?? "";
      const share = at < chances.length ? chances[at] / Math.max(...chances) : 0;
      box.parentElement?.style.setProperty("--share", `${100 * share}%`);
      box.nextElementSibling?.replaceChildren(at < chances.length ? percent(chances[at]) : "");
    });
    this.find("why").ariaBusy = String(!heads);
    this.find("refused-note").hidden = !this.answer || chances.length > 0;
    this.find("verdict").replaceChildren(
      ...(chances.length > 0 ? choiceSentence(names, chances, margin) : []),
      ...(heads && chances.length > 0
        ? reasons(
            deciding.map((at) => quoted(this.earlier()[at + 1].label)),
            lastDecides,
            standingOut(heads, direction).map((at) => html("b", {}, number(headName(at)))),
          )
        : []),
    );
    this.drawHeads(heads ?? [], direction, deciding);
  }

  /** @param {number[]} effects @param {number[]} shades @param {number[]} deciding */
  drawWords(effects, shades, deciding) {
    const { panel } = this.text;
    const labels = [...panel.reading.words.slice(1).map(({ label }) => label), "…"];
    const picked = Math.min(this.pick, labels.length) - 1;
    const largest = Math.max(1, ...shades.map(Math.abs));
    const row = this.find("picks");
    const hadFocus = row.contains(document.activeElement);
    const buttons = labels.map((label, at) => {
      const [shade = 0, isLast] = [shades[at], at === labels.length - 1];
      const style = `background: rgb(var(--${shade > 0 ? "heat" : "cold"}) / ${(0.8 * Math.abs(shade)) / largest})`;
      const effect = number(at < effects.length ? signed(effects[at]) : "");
      const button = html("button", { type: "button", style }, labelNode(label), effect);
      button.ariaPressed = String(at === picked);
      button.classList.toggle("later", at > picked);
      button.classList.toggle("deciding", deciding.includes(at));
      button.disabled = !isLast && !isWord(label);
      if (isLast) button.title = say("الكلمة التالية", "The next word");
      button.onclick = () => {
        this.set(isLast ? Infinity : at + 1);
        panel.choose(isLast ? Infinity : this.query());
      };
      return button;
    });
    row.replaceChildren(...buttons);
    if (hadFocus) buttons[picked].focus({ preventScroll: true });
  }

  /** @param {number[]} effects @param {number} direction @param {number[]} deciding */
  drawHeads(effects, direction, deciding) {
    const largest = Math.max(1, ...effects.map(Math.abs));
    const ranked = [...effects.keys()].sort((a, b) => direction * (effects[b] - effects[a]));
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

/** @param {string[]} names @param {number[]} chances @param {number} margin */
function choiceSentence(names, chances, margin) {
  if (names.length === 1) {
    const gives = say("يعطي النموذج ", "The model gives ");
    return [
      gives,
      quoted(names[0]),
      say(" احتمال ", " a chance of "),
      number(percent(chances[0])),
      ". ",
    ];
  }
  const [winner, loser] = (margin < 0 ? names.toReversed() : names).map(quoted);
  const odds = Math.exp(Math.abs(margin));
  return [
    ...[say("يفضّل النموذج ", "The model prefers "), winner, say(" على ", " to "), loser],
    ...[say(" بنسبة ", " by "), number(fixed(odds, odds < 10 ? 1 : 0)), say(" إلى 1. ", " to 1. ")],
  ];
}

/** @param {Node[]} words @param {boolean} lastDecides @param {Node[]} heads */
function reasons(words, lastDecides, heads) {
  /** @param {Node[]} nodes @param {string} opening @param {string} none */
  const listed = ([first, second], opening, none) =>
    first ? [opening, first, ...(second ? [say(" و", " and "), second] : []), ". "] : [none];
  return [
    ...listed(
      words,
      lastDecides
        ? say(
            "تكفي لذلك الكلمة الأخيرة وحدها، وهي تصل دون انتباه: ",
            "The last word, which needs no attention, is enough by itself: ",
          )
        : say("أكثر الكلمات أثرًا: ", "Of the words, most depends on "),
      say("لا تبرز كلمة على غيرها. ", "No word stands out. "),
    ),
    ...listed(
      heads,
      say("أكثر الرؤوس أثرًا: ", "Of the heads, most depends on "),
      say("لا يبرز رأس على غيره.", "No head stands out."),
    ),
  ];
}
