// Writes a text, and finds its tokens on the screen. The text is one run, because a box round each
// piece would break the joins between letters.
import { html } from "./shell.js";

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {object} Letter A letter with its marks, or the marker of a token that has no glyph.
 * @property {string} text
 * @property {number} token The token that it begins in.
 * @property {number[]} sharers Later tokens that lie wholly within it: marks, or more of its bytes.
 * @property {Range} range Of the letter, or of the ligature that it is a part of.
 * @property {number} part
 * @property {number} parts
 */

// Fonts draw لا and الله as one shape, and may give a letter inside it no width at all.
const LIGATURE = /ا?ل\p{M}*ل\p{M}*ه\p{M}*|ل\p{M}*[اأإآٱ]\p{M}*/gu;

/** @param {Node} node @param {number} begin @param {number} length */
function rangeIn(node, begin, length) {
  const range = new Range();
  range.setStart(node, begin);
  range.setEnd(node, begin + length);
  return range;
}

/** @param {string} text */
const graphemes = (text) => [...new Intl.Segmenter().segment(text)];

/** Joins the boxes that touch within a line. @param {Box[]} boxes */
function joinBoxes(boxes) {
  /** @type {Box[]} */
  const joined = [];
  for (const box of boxes) {
    const last = joined.at(-1) ?? { ...box, x: Infinity };
    const [left, right] = [
      Math.min(last.x, box.x),
      Math.max(last.x + last.width, box.x + box.width),
    ];
    const touches =
      right - left < last.width + box.width + 2 && Math.abs(last.y - box.y) < box.height;
    if (touches) Object.assign(last, { x: left, width: right - left });
    else joined.push({ ...box });
  }
  return joined;
}

export class Lettering {
  /** @type {import("./maps.js").Token[]} */
  tokens = [];
  /** @type {Letter[]} */
  letters = [];
  /** One for each letter. @type {Box[]} */
  boxes = [];

  /** @param {HTMLElement} paragraph */
  constructor(paragraph) {
    this.paragraph = paragraph;
  }

  /** @param {import("./maps.js").Token[]} tokens */
  write(tokens) {
    if (tokens === this.tokens) return;
    this.tokens = tokens;
    this.letters = [];
    this.paragraph.replaceChildren();
    let written = 0;
    tokens.forEach(({ text, label, control }, token) => {
      if (!control && text !== "\n") return;
      this.writeRun(written, token);
      const marker = html("span", { class: "marker", "data-name": label });
      const range = new Range();
      range.selectNode(this.paragraph.appendChild(marker));
      this.letters.push({ text: label, token, sharers: [], range, part: 0, parts: 1 });
      this.paragraph.append(text);
      written = token + 1;
    });
    this.writeRun(written, tokens.length);
  }

  /** Appends tokens [begin, end) as a single text node. @param {number} begin @param {number} end */
  writeRun(begin, end) {
    const texts = this.tokens.slice(begin, end).map(({ text }) => text);
    const node = this.paragraph.appendChild(new Text(texts.join("")));
    const tokenAt = texts.flatMap((text, at) => Array(text.length).fill(begin + at));
    /** @type {Map<number, Letter>} By where each begins in the node. */
    const letters = new Map();
    for (const { index, segment: text } of graphemes(node.data)) {
      const range = rangeIn(node, index, text.length);
      const letter = { text, token: tokenAt[index], sharers: [], range, part: 0, parts: 1 };
      letters.set(index, letter);
      this.letters.push(letter);
    }
    for (const { index, 0: ligature } of node.data.matchAll(LIGATURE)) {
      const range = rangeIn(node, index, ligature.length);
      graphemes(ligature).forEach((within, part, { length: parts }) =>
        Object.assign(letters.get(index + within.index) ?? {}, { range, part, parts }),
      );
    }
    for (let token = begin; token < end; token++) {
      const letter = this.letters.findLast((one) => one.token <= token);
      if (letter?.token !== token) letter?.sharers.push(token);
    }
  }

  /** Finds every letter as the text is laid out now, and returns the size of its font. */
  measure() {
    const em = parseFloat(getComputedStyle(this.paragraph).fontSize);
    const origin = this.paragraph.getBoundingClientRect();
    this.boxes = this.letters.map(({ range, part, parts }) => {
      // A letter that starts a line may also have an empty rectangle on the line before.
      const [rect = origin] = [...range.getClientRects()].sort((a, b) => b.width - a.width);
      const width = rect.width / parts;
      const y = rect.top - origin.top + rect.height / 2 - 0.75 * em;
      return { x: rect.right - origin.left - (part + 1) * width, y, width, height: 1.5 * em };
    });
    return em;
  }

  /** One box for each line or direction that a unit is in. @param {import("./maps.js").Unit} unit */
  boxesOf({ begin, end }) {
    const own = [...this.letters.keys()].filter(
      (at) => begin <= this.letters[at].token && this.letters[at].token < end,
    );
    // The space before a word is part of that word, but not of its highlight.
    if (own.length > 1 && /^\s\S/.test(this.letters[own[0]].text + this.letters[own[1]].text))
      own.shift();
    if (own.length > 0) {
      const boxes = joinBoxes(own.map((at) => this.boxes[at]));
      return boxes.map((box) => ({ ...box, width: Math.max(box.width, 4) }));
    }
    // A token with no letter of its own gets its share of a bar under the letter that holds it.
    const holder = this.letters.findIndex(({ sharers }) => sharers.includes(begin));
    if (holder < 0) return [];
    const [{ sharers }, { x, y, width, height }] = [this.letters[holder], this.boxes[holder]];
    const share = Math.max(width, 4) / sharers.length;
    const right = x + width - share * sharers.indexOf(begin);
    return [{ x: right - share, y: y + height + 1, width: share, height: 0.15 * height }];
  }

  /** Unbroken boxes over all the letters of `units`. @param {import("./maps.js").Unit[]} units */
  bandsOver(units) {
    /** @param {number} token */
    const covered = (token) => units.some(({ begin, end }) => begin <= token && token < end);
    return joinBoxes(this.boxes.filter((_, at) => covered(this.letters[at].token)));
  }
}
