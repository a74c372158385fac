// The sentence view: the chosen query's weights, drawn behind the text.
import { Lettering } from "./lettering.js";
import { sees } from "./maps.js";
import { clamp, heat, html, isPrinting, percent, say, svg } from "./shell.js";

/** @typedef {import("./lettering.js").Box} Box */

const WEAKEST_SHOWN = 0.04; // A weaker key has no arc and no number, unless it is the strongest.

/** @param {Box} box */
const middleOf = (box) => box.x + box.width / 2;

/** A mark's bar, grown to take in the letter above it. @param {Box} box @param {number} em */
const withLetter = (box, em) =>
  box.height > em ? box : { ...box, y: box.y - 1.5 * em, height: box.height + 1.5 * em };

/** Over the line, or from one line to another. @param {Box} from @param {Box} to @param {number} weight @param {number} em */
function arc(from, to, weight, em) {
  const [begin, end] = [middleOf(from), middleOf(to)];
  const rise = Math.min(Math.hypot(end - begin, to.y - from.y) / 3, em) + 0.2 * em;
  /** A box's upper or lower edge, and a point that far out from it. @param {Box} box @param {boolean} lower */
  const edge = ({ y, height }, lower) =>
    lower ? [y + height + 2, y + height + rise] : [y - 2, y - rise];
  const [start, pull] = edge(from, to.y > from.y + 2 * em);
  const [stop, push] = edge(to, to.y < from.y - 2 * em);
  return svg("path", {
    class: "arc",
    d: `M${begin} ${start}C${begin} ${pull} ${end} ${push} ${end} ${stop}`,
    "stroke-width": 0.8 + (weight * em) / 6,
    opacity: 0.3 + 0.7 * Math.sqrt(weight),
  });
}

/** Where two numbers would overlap, the earlier stays. @param {{box: Box, weight: number}[]} keys @param {number} em */
function numbersUnder(keys, em) {
  /** @type {{x: number, y: number, weight: number}[]} */
  const placed = [];
  for (const { box, weight } of keys) {
    const [x, y] = [middleOf(box), box.y + box.height + 0.2 * em + 14];
    if (placed.every((other) => Math.abs(other.x - x) > 40 || Math.abs(other.y - y) > em))
      placed.push({ x, y, weight });
  }
  return placed.map(({ x, y, weight }) => svg("text", { x, y }, percent(weight)));
}

/**
 * A page break would move the lines after it, and leave their highlights behind. So paper gets the
 * drawing in strips of a few lines, which cannot break. Each shows its own part of a whole copy.
 * @param {HTMLElement} drawing @param {number} em
 */
function stripsForPaper(drawing, em) {
  const [stride, above] = [3 * 3 * em, 0.7 * em]; // Three lines, and the room over the first.
  const { height } = drawing.getBoundingClientRect();
  const cuts = [0];
  for (let cut = above + stride; cut < height - em; cut += stride) cuts.push(cut);
  return cuts.map((top, at) => {
    const copy = /** @type {HTMLElement} */ (drawing.cloneNode(true));
    copy.style.marginTop = `${-top}px`;
    const style = `height: ${(cuts[at + 1] ?? height) - top}px`;
    return html("div", { class: "paper-strip", style }, copy);
  });
}

/** Returns the function that draws it. @param {import("./panel.js").Panel} panel */
export function sentenceView(panel) {
  const [sentence, scroller] = ["sentence", "sentence-scroller"].map(panel.find);
  const lettering = new Lettering(sentence);
  let scrolledTo = -1;
  /** @type {HTMLElement[]} */
  let strips = [];

  return (/** @type {import("./panel.js").Scene} */ { reading, units, weights, chosen, query }) => {
    for (const strip of strips) strip.remove();
    scroller.hidden = false;
    lettering.write(reading.tokens);
    const [letters, lines] = [sentence.textContent.length, sentence.textContent.split("\n").length];
    sentence.classList.toggle("long", letters > 140 || lines > 2);
    scroller.classList.toggle("scrolls", letters > 140 || lines > 6);
    sentence.ariaLabel = say("الجملة: تنقّل فيها بالأسهم", "The sentence: move with the arrow keys");
    const em = lettering.measure();
    const boxes = units.map((unit) => lettering.boxesOf(unit));
    const row = weights[chosen];
    const [from] = boxes[chosen];
    const keys = units
      .map((_, at) => ({ at, box: boxes[at][0], weight: row[at] }))
      .sort((a, b) => b.weight - a.weight)
      .filter(({ box, weight }, rank) => box && weight > (rank === 0 ? 0 : WEAKEST_SHOWN));

    const generated = boxes.filter((_, at) => units[at].end > reading.promptLength).flat();
    panel
      .find("highlights")
      .replaceChildren(
        ...boxes.flatMap((own, at) =>
          own.map((box) => svg("rect", { ...box, fill: heat(row[at]) })),
        ),
        ...generated.map(({ x, y, width, height }) =>
          svg("path", { class: "generated", d: `M${x} ${y + height + 2}h${width}` }),
        ),
        ...keys
          .filter(({ at }) => from && at !== chosen)
          .map(({ box, weight }) => arc(withLetter(from, em), withLetter(box, em), weight, em)),
      );
    // Masked text is veiled. Recolouring part of a ligature would make some of its letters vanish.
    const veils = lettering
      .bandsOver(units.filter((unit) => !sees(units[chosen], unit)))
      .map((box) => svg("rect", { ...box, y: box.y - 0.4 * em, height: 2.3 * em }));
    panel.find("overlay").replaceChildren(
      svg("g", { class: "veil" }, ...veils),
      ...numbersUnder(keys, em),
      ...boxes[chosen].map(({ x, y, width, height }) =>
        svg("rect", {
          class: "chosen",
          x: x - 2,
          y: y - 1,
          width: width + 4,
          height: height + 2,
        }),
      ),
    );

    strips = isPrinting() ? stripsForPaper(scroller, em) : [];
    scroller.after(...strips);
    scroller.hidden = isPrinting();

    /** @param {number} at */
    const choose = (at) => panel.choose(units[clamp(at, 0, units.length - 1)].end - 1);
    sentence.onclick = ({ clientX, clientY }) => {
      const origin = sentence.getBoundingClientRect();
      const [x, y] = [clientX - origin.left, clientY - origin.top];
      /** @param {Box} box */
      const distance = (box) =>
        Math.hypot(x - clamp(x, box.x, box.x + box.width), y - clamp(y, box.y, box.y + box.height));
      const distances = boxes.map((own) => Math.min(...own.map(distance)));
      choose(distances.indexOf(Math.min(...distances)));
    };
    sentence.onkeydown = (event) => {
      const to = { ArrowLeft: chosen + 1, ArrowRight: chosen - 1, Home: 0, End: Infinity }[
        event.key
      ];
      if (to === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose(to);
    };

    // Only a new query scrolls the text, so that heads can be compared on any part of it.
    if (!from || scrolledTo === query) return;
    scrolledTo = query;
    const lowest = from.y + 2.5 * em - scroller.clientHeight;
    scroller.scrollTop = clamp(scroller.scrollTop, lowest, from.y - 1.5 * em);
  };
}
