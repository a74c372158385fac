// Why the model goes on with one word and not another, as inspect/why.cpp has it.
import { sum } from "./attend.js";
import { logitOf, runModel } from "./model.js";

/**
 * @typedef {import("./model.js").TokenStages} Token
 * @typedef {import("./model.js").Switches} Switches
 */

/** A word that may come after a text, and perhaps a rival for its place. */
export class WordChoice {
  /**
   * @param {import("./live.js").Machine} machine
   * @param {Token[]} text As the model read it, with the machine's switches.
   * @param {number[][]} words The ids of the word, and of any rival.
   */
  constructor({ model, tokenizer, switches }, text, words) {
    this.model = model;
    this.isBoundary = tokenizer.isBoundary;
    this.switches = switches;
    this.text = text;
    this.ids = text.map(({ id }) => id);
    this.words = words;
  }

  /** The log-chances that piece `id` comes after a token, and that a word ends there. @param {Token} token */
  logChances(token, id = 0) {
    const logits = this.model.weights.lm_head.times(token.final);
    let [highest, total, ending] = [-Infinity, 0, 0];
    for (let at = 0; at < logits.length; at++) if (logits[at] > highest) highest = logits[at];
    for (let at = 0; at < logits.length; at++) {
      const power = Math.exp(logits[at] - highest);
      total += power;
      if (this.isBoundary[at]) ending += power;
    }
    return { piece: logits[id] - highest - Math.log(total), ending: Math.log(ending / total) };
  }

  /** Of the pieces after the first, and of an ending there. @param {Token[]} text @param {number[]} word @param {Switches} switches */
  logChanceOfRest(text, word, switches) {
    const tokens = runModel(this.model, [...this.ids, ...word], switches, text).slice(text.length);
    const steps = tokens.map((token, at) => this.logChances(token, word[at + 1]));
    return sum(steps.map(({ piece, ending }, at) => (at + 1 < word.length ? piece : ending)));
  }

  /** @param {number[]} word */
  logProbability(word, text = this.text, switches = this.switches) {
    const { piece, ending } = this.logChances(text[text.length - 1], word[0]);
    const given = this.isBoundary[word[0]] ? ending : 0;
    return piece - given + this.logChanceOfRest(text, word, switches);
  }

  /** log P(word) − log P(rival), or log P(word). `known` is what the switches leave unchanged. */
  margin(switches = this.switches, known = this.text) {
    const text = runModel(this.model, this.ids, switches, known);
    if (this.words.length === 1) return this.logProbability(this.words[0], text, switches);
    // The first softmax is slow, and its denominator cancels.
    const [word, rival] = this.words.map(
      (ids) =>
        logitOf(this.model, text[text.length - 1], ids[0]) +
        this.logChanceOfRest(text, ids, switches),
    );
    return word - rival;
  }

  /**
   * A weighted mean of three margins: with the word hidden from the tokens from `first` on, with the
   * average embedding in its place, and with its gender turned.
   * @param {{begin: number, end: number}} word @param {number} first
   */
  marginWithoutWord({ begin, end }, first) {
    const isInWord = (/** @type {number} */ at) => begin <= at && at < end;
    /** @param {(row: number[]) => number[]} standIn */
    const marginWith = (standIn) =>
      this.margin(
        { ...this.switches, change: (row, at) => (isInWord(at) ? standIn(row) : row) },
        this.text.slice(0, begin),
      );
    const [average, axis, middle] = [0, 1, 2].map((at) => this.model.weights.stand_ins.row(at));
    const hidden = this.margin({ ...this.switches, isHidden: isInWord }, this.text.slice(0, first));
    const blank = marginWith(() => average);
    if (axis.every((value) => value === 0)) return (2 * hidden + blank) / 3;
    const turned = marginWith((row) => {
      const distance = sum(row.map((value, at) => (value - middle[at]) * axis[at]));
      return row.map((value, at) => value - 2 * distance * axis[at]);
    });
    return (2 * hidden + blank + 3 * turned) / 6;
  }

  /** @param {number} layer @param {number} head */
  marginWithoutHead(layer, head) {
    /** @type {import("./model.js").IsOff} */
    const isOff = (l, h) => (l === layer && h === head) || this.switches.isOff(l, h);
    // The head changes no earlier layer. In the last one, it changes no key or value either.
    const unchanged = this.text.map((token, at, { length }) => {
      const layers = layer === this.model.layers - 1 && at < length - 1 ? layer + 1 : layer;
      return { ...token, blocks: token.blocks.slice(0, layers) };
    });
    return this.margin({ isOff }, unchanged);
  }
}
