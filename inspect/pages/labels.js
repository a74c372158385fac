// How tokens are shown, as inspect/labels.cpp has it. Arabic letters change shape with their
// neighbours, so a piece that is cut from its word needs help to look as it did there.
import { CONTROL_TOKENS, START_TOKEN, toRegExp } from "./tokenizer.js";

/**
 * Tokens [begin, end) spell a character. A control token or a stray byte takes the place of one,
 * and has a name, as an unprintable character has.
 * @typedef {{text: string, name: string, begin: number, end: number}} Character
 */

/** @param {string} text */
const codePoint = (text) => `U+${text.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** @param {string} text */
function nameIfUnprintable(text) {
  const unprintable = /[\p{Cc}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}\p{Bidi_Control}]/u.test(text);
  return { "\n": "↵", "\t": "⇥" }[text] ?? (unprintable ? codePoint(text) : "");
}

/** @param {number[]} ids @param {string[]} pieces */
function splitCharacters(ids, pieces) {
  const bytes = ids.map((id) => Number(/^<(0x..)>$/.exec(pieces[id])?.[1]));
  /** @type {Character[]} */
  const characters = [];
  for (let begin = 0, end; begin < ids.length; begin = end) {
    const [piece, byte] = [pieces[ids[begin]], bytes[begin]];
    // The first byte of a character says how many it has.
    const count = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
    const own = Uint8Array.from(bytes.slice(begin, begin + count));
    const decoded = new TextDecoder().decode(own);
    const stray = String(new TextEncoder().encode(decoded)) !== String(own);
    end = begin + (stray ? 1 : count);
    if (stray || ids[begin] < CONTROL_TOKENS) {
      const name = ids[begin] === START_TOKEN && begin > 0 ? "<end>" : piece;
      characters.push({ text: stray ? "\uFFFD" : "", name, begin, end });
      continue;
    }
    for (const text of Number.isNaN(byte) ? piece.replace("▁", " ") : decoded)
      characters.push({ text, name: nameIfUnprintable(text), begin, end });
  }
  return characters;
}

/** @param {Character} before @param {Character} after */
function startsWord(before, after) {
  if (after.begin < before.end) return false;
  if (before.name || after.name || /\p{Z}/u.test(after.text)) return true;
  if (before.text === " " || /[\p{M}\p{Cf}]/u.test(after.text)) return false;
  return /[^\p{L}\p{N}\p{M}\p{Cf}]/u.test(before.text + after.text);
}

export class Labeller {
  /** @param {import("./tokenizer.js").PackedTokenizer} packed */
  constructor(packed) {
    this.pieces = packed.pieces;
    this.joinsNext = toRegExp(packed.joins_next);
    this.joinsPrevious = toRegExp(packed.joins_previous);
    this.transparent = toRegExp(packed.transparent);
  }

  /** Whether a stroke runs across the gap before all[at]. @param {Character[]} all @param {number} at */
  joinedAt(all, at) {
    const [before, after] = [all.slice(0, at).reverse(), all.slice(at)].map(
      (side) => side.find(({ text }) => !this.transparent.test(text))?.text ?? "",
    );
    return this.joinsNext.test(before) && this.joinsPrevious.test(after);
  }

  /** @param {Character[]} all @param {number} begin @param {number} end */
  label(all, begin, end) {
    if (end - begin > 1 && all[begin].text === " " && all[begin + 1].text !== " ") begin++;
    const shown = all.slice(begin, end);
    if (shown.every(({ text }) => /[\p{Z}\p{Cf}]/u.test(text)))
      return shown.map(({ text }) => (text === " " ? "␣" : codePoint(text))).join("");
    const [joiner, joined] = ["\u200D", this.joinedAt(all, begin)];
    const start = /\p{M}/u.test(shown[0].text) ? (joined ? "ـ" : "◌") : joined ? joiner : "";
    const middle = shown.map(({ text, name }) => name || text).join("");
    return start + middle + (this.joinedAt(all, end) ? joiner : "");
  }

  /** @param {number[]} ids */
  show(ids) {
    const all = splitCharacters(ids, this.pieces);
    const tokens = ids.map((id, at) => {
      const first = all.findIndex(({ end }) => end > at);
      const own = all.filter(({ begin, end }) => begin <= at && at < end);
      const { begin, end } = all[first];
      const part = end - begin > 1 ? ` ${at - begin + 1}/${end - begin}` : "";
      return {
        text: begin === at ? own.map(({ text }) => text).join("") : "",
        label: this.label(all, first, first + own.length) + part,
        control: id < CONTROL_TOKENS,
      };
    });
    const starts = [...all.keys()].filter((at) => at === 0 || startsWord(all[at - 1], all[at]));
    const words = starts.map((first, at) => {
      const past = starts[at + 1] ?? all.length;
      return {
        begin: all[first].begin,
        end: all[past - 1].end,
        label: this.label(all, first, past),
      };
    });
    return { tokens, words };
  }

  /** With an ellipsis if `next` goes on with the last word. @param {number[]} before @param {number} next */
  labelAfter(before, next) {
    const recent = before.slice(-8);
    const { tokens, words } = this.show([...recent, next]);
    return (words[words.length - 1].begin < recent.length ? "…" : "") + tokens[recent.length].label;
  }
}
