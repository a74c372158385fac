// The sentence view. The text is one run, because a box round each piece would break the joins
// between letters. Highlights are measured from it and drawn behind.
import { maps, sees, shownUnits, state, unitAt } from "./maps.js";
import { byId, clamp, heat, html, percent, say, svg } from "./shell.js";

/**
 * @typedef {import("./maps.js").Unit} Unit
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{range: Range, sharers?: number[]}} Place Where a token is. One with no letter of its
 *   own (a mark, a later byte) has the range of the letter that it shares with other `sharers`.
 */

const sentence = byId("sentence");
/** @type {Place[]} */
const places = [];
/** @type {Box[][]} */
let unitBoxes = [];
let scrolledTo = -1;

/** @param {Node} node @param {number} begin @param {number} end */
function rangeIn(node, begin, end) {
  const range = new Range();
  range.setStart(node, begin);
  range.setEnd(node, end);
  return range;
}

/** Appends tokens [begin, end) as a single text node. @param {number} begin @param {number} end */
function appendRun(begin, end) {
  const texts = maps.tokens.slice(begin, end).map(({ text }) => text);
  const node = sentence.appendChild(new Text(texts.join("")));
  const letters = new Intl.Segmenter().segment(node.data);
  /** @param {number} offset */
  const letterAt = (offset) => {
    const { index, segment } = /** @type {Intl.SegmentData} */ (letters.containing(offset));
    return [index, index + segment.length];
  };
  let offset = 0;
  texts.forEach((text, at) => {
    const [lastBegin, lastEnd] = letterAt(offset + text.length - 1);
    if (lastBegin < offset) {
      const sharers = places[begin + at - 1].sharers ?? [];
      sharers.push(begin + at);
      places.push({ range: rangeIn(node, lastBegin, lastEnd), sharers });
    } else {
      const [firstBegin, firstEnd] = letterAt(offset);
      const skipFirst = firstBegin < offset || /^ [^ \p{M}]/u.test(text);
      places.push({ range: rangeIn(node, skipFirst ? firstEnd : offset, lastEnd) });
    }
    offset += text.length;
  });
}

/** Gives each token a place. Those that have no glyph get a marker, which CSS names. */
function writeSentence() {
  maps.tokens.forEach(({ text, label, control }, at) => {
    if (!control && text !== "\n") return;
    appendRun(places.length, at);
    const range = new Range();
    range.selectNode(sentence.appendChild(html("span", { class: "marker", "data-name": label })));
    places.push({ range });
    sentence.append(text);
  });
  appendRun(places.length, maps.tokens.length);
}

/** @param {Unit} unit */
function rangeOf(unit) {
  // A lone space before a word is part of that word, but not of its highlight.
  const spaced = unit.end - unit.begin > 1 && maps.tokens[unit.begin].text === " ";
  const range = places[unit.begin + (spaced ? 1 : 0)].range.cloneRange();
  const last = places[unit.end - 1].range;
  range.setEnd(last.endContainer, last.endOffset);
  return range;
}

/** One box for each line or direction that the unit is in. @param {Unit} unit @param {number} em */
function boxesOf(unit, em) {
  const origin = sentence.getBoundingClientRect();
  const { sharers } = places[unit.begin];
  return Array.from(rangeOf(unit).getClientRects(), ({ left, top, width, height }) => {
    const box = {
      x: left - origin.left,
      y: top - origin.top + height / 2 - 0.75 * em,
      width: Math.max(width, 4),
      height: 1.5 * em,
    };
    if (!sharers || unit.end - unit.begin > 1) return box;
    const share = box.width / sharers.length;
    const x = box.x + box.width - share * (sharers.indexOf(unit.begin) + 1);
    return { x, y: box.y + box.height + 1, width: share, height: 0.22 * em };
  });
}

/** @param {Box} from @param {Box} to @param {number} weight @param {number} em */
function arc(from, to, weight, em) {
  const [begin, end] = [from.x + from.width / 2, to.x + to.width / 2];
  const rise = Math.min(Math.abs(end - begin) / 3, em) + 0.2 * em;
  const top = from.y - rise;
  return svg("path", {
    class: "arc",
    d: `M${begin} ${from.y - 2}C${begin} ${top} ${end} ${top} ${end} ${to.y - 2}`,
    "stroke-width": 0.8 + (weight * em) / 6,
    opacity: 0.3 + 0.7 * Math.sqrt(weight),
  });
}

/** @param {Unit[]} units @param {Float64Array} weights What the chosen query gives each unit. */
export function drawSentence(units, weights) {
  const em = parseFloat(getComputedStyle(sentence).fontSize);
  const chosen = unitAt(units, state.query);
  unitBoxes = units.map((unit) => boxesOf(unit, em));
  const [from] = unitBoxes[chosen];
  const shapes = unitBoxes.flatMap((boxes, at) => {
    const weight = weights[at];
    const drawn = boxes.map((box) => svg("rect", { ...box, fill: heat(weight) }));
    for (const { x, y, width, height } of units[at].end > maps.prompt_length ? boxes : []) {
      drawn.push(svg("path", { class: "generated", d: `M${x} ${y + height + 2}h${width}` }));
    }
    const [box] = boxes;
    if (!box || !from || weight < 0.04) return drawn;
    if (at !== chosen && Math.abs(box.y - from.y) < em / 2) drawn.push(arc(from, box, weight, em));
    // Under a letter and its mark, one number could be read as either's.
    const shared = !ownsLetters(units[at]) || places[units[at].end]?.sharers;
    if (shared || (weight < 0.2 && box.width < 20)) return drawn;
    const under = { x: box.x + box.width / 2, y: box.y + box.height + 0.2 * em + 11 };
    return [...drawn, svg("text", under, percent(weight))];
  });
  const outlines = unitBoxes[chosen].map(({ x, y, width, height }) =>
    svg("rect", { class: "chosen", x: x - 2, y: y - 1, width: width + 4, height: height + 2 }),
  );
  byId("highlights").replaceChildren(...shapes, ...outlines);

  const unseen = units.filter((unit) => !sees(units[chosen], unit));
  CSS.highlights?.set("unseen", new Highlight(...unseen.filter(ownsLetters).map(rangeOf)));
  sentence.ariaLabel = say("الجملة: تنقّل فيها بالأسهم", "The sentence: move with the arrow keys");

  // Only a new query scrolls the text, so that heads can be compared on any part of it.
  if (!from || scrolledTo === state.query) return;
  scrolledTo = state.query;
  const scroller = byId("sentence-scroller");
  const { y } = from;
  scroller.scrollTop = clamp(
    scroller.scrollTop,
    y + 2.5 * em - scroller.clientHeight,
    y - 1.5 * em,
  );
}

/** @param {Unit} unit */
const ownsLetters = (unit) => !places[unit.begin].sharers;

/** @param {import("./maps.js").Update} update */
export function setUpSentence(update) {
  writeSentence();
  sentence.classList.toggle("long", sentence.textContent.length > 140);
  sentence.onclick = ({ clientX, clientY }) => {
    const origin = sentence.getBoundingClientRect();
    const [x, y] = [clientX - origin.left, clientY - origin.top];
    /** @param {Box} box */
    const distance = (box) =>
      Math.hypot(x - clamp(x, box.x, box.x + box.width), y - clamp(y, box.y, box.y + box.height));
    const distances = unitBoxes.map((boxes) => Math.min(...boxes.map(distance)));
    update({ query: shownUnits()[distances.indexOf(Math.min(...distances))].end - 1 });
  };
  sentence.onkeydown = (event) => {
    const units = shownUnits();
    const at = unitAt(units, state.query);
    const to = { ArrowLeft: at + 1, ArrowRight: at - 1, Home: 0, End: units.length }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    update({ query: units[clamp(to, 0, units.length - 1)].end - 1 });
  };
}
