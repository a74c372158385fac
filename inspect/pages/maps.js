// The inspector's data, what the reader has chosen to see, and weights between words.
import { unpack, upTo } from "./arrays.js";
import { html, number, pageData, say, token } from "./shell.js";

/**
 * @typedef {{begin: number, end: number, label: string}} Unit Tokens [begin, end): a piece or word.
 * @typedef {{text: string, label: string, control: boolean}} Token
 * @typedef {{id: number, label: string, probability: number, before?: number}} Prediction
 *   `before` is the probability with no head switched off.
 * @typedef {Record<"q" | "k" | "v", number[][]>} Vectors Each is [T][D].
 *
 * @typedef {object} Reading What a model did with one text.
 * @property {Token[]} tokens
 * @property {Unit[]} words
 * @property {number} promptLength Where the tokens that the model wrote begin.
 * @property {(layer: number, head: number) => ArrayLike<number>[]} weights A row may end at the mask.
 * @property {(layer: number, head: number) => Vectors} vectors
 * @property {(layer: number, head: number) => boolean} isOff
 * @property {(query: number) => Prediction[]} predictions
 *
 * @typedef {{
 *   step: number, heads: {ablated: boolean, numbers: string}[][], predictions: Prediction[][]
 * }} Snapshot
 * @typedef {Record<"text" | "word" | "rival" | "head", string>} Example
 * @typedef {{
 *   tokenizer: import("./tokenizer.js").PackedTokenizer, text?: string, off: string[],
 *   examples: Example[], agreement_heads?: string[], known_words?: string, generated: boolean
 * }} Live
 */

/**
 * As maps_page() writes it, with tokens and snapshots, or live_page(), with weights and `live`.
 * @type {import("./model.js").PackedModel & {
 *   opening: Record<"layer" | "head" | "words" | "query", number>, live?: Live,
 *   tokens: Token[], words: Unit[], prompt_length: number, snapshots?: Snapshot[],
 *   changed?: boolean
 * }}
 */
export const maps = pageData();

// What holds for every text on the page.
export const state = {
  layer: maps.opening.layer,
  head: maps.opening.head,
  unit: maps.opening.words ? "words" : "pieces",
  view: "model",
  hideFirst: false,
};

/** A reading that the program made, and packed in the page. @param {Snapshot} snapshot @returns {Reading} */
export function recordedReading({ heads, predictions }) {
  const { length } = maps.tokens;
  const size = maps.head_size;
  /** @type {Record<string, Float32Array>} */
  const unpacked = {}; // On first use, so that more checkpoints don't slow the opening.
  /** @param {number} layer @param {number} head @param {number} begin @param {number} count */
  const numbers = (layer, head, begin, count) => {
    unpacked[`${layer}.${head}`] ??= new Float32Array(unpack(heads[layer][head].numbers));
    return unpacked[`${layer}.${head}`].subarray(begin, begin + count);
  };
  return {
    tokens: maps.tokens,
    words: maps.words,
    promptLength: maps.prompt_length,
    weights: (layer, head) =>
      upTo(length).map((at) =>
        maps.attention === "encoder"
          ? numbers(layer, head, at * length, length)
          : numbers(layer, head, 3 * length * size + (at * (at + 1)) / 2, at + 1),
      ),
    vectors(layer, head) {
      const [q, k, v] = [0, 1, 2].map((part) =>
        upTo(length).map((at) => [...numbers(layer, head, (part * length + at) * size, size)]),
      );
      return { q, k, v };
    },
    isOff: (layer, head) => heads[layer][head].ablated,
    predictions: (query) => predictions[query] ?? [],
  };
}

/** @param {string} label */
export function labelNode(label) {
  if (label === "<s>") return token(say("‹البداية›", "‹start›"));
  return token(label === "<end>" ? say("‹النهاية›", "‹end›") : label);
}

/** A name and a number over a bar, and over a thinner one if there is a share `before`. @param {Node} name @param {string} text @param {number} share */
export const chip = (name, text, share, before = 0) =>
  html(
    "div",
    { class: "chip", style: `--share: ${100 * share}%; --before: ${100 * before}%` },
    name,
    number(text),
  );

/** @param {number} at Counting layer by layer. */
export const headName = (at) => `${Math.floor(at / maps.heads)}.${at % maps.heads}`;

/** An entry of a list of heads. inspector.js opens the head. @param {string} head @param {Node} content @param {() => void} onclick */
export function headButton(head, content, onclick) {
  const button = html("button", { type: "button", "data-head": head }, content);
  button.ariaPressed = String(head === `${state.layer}.${state.head}`);
  button.onclick = onclick;
  return html("li", {}, button);
}

/** @param {Reading} reading @returns {Unit[]} */
export const piecesOf = ({ tokens }) =>
  tokens.map(({ label }, at) => ({ begin: at, end: at + 1, label }));

/** The pieces or the words, as the reader chose, the first included. @param {Reading} reading */
export const unitsOf = (reading) => (state.unit === "words" ? reading.words : piecesOf(reading));

/** @param {Unit[]} units @param {number} position */
export const unitAt = (units, position) => units.findIndex((unit) => position < unit.end);

/** Whether any token of `query` may attend to any of `key`. @param {Unit} query @param {Unit} key */
export const sees = (query, key) =>
  maps.attention === "encoder" ||
  (key.begin < query.end && (maps.window === 0 || query.begin - key.end + 1 < maps.window));

/**
 * Weights between units, [query][key]: summed over the key's pieces and averaged over the query's.
 * If the first token is not among the units, the others share its weight in proportion.
 * @param {Reading} reading @param {Unit[]} units
 */
export function weightsBetween(
  reading,
  units,
  { layer, head } = { layer: state.layer, head: state.head },
  queries = units,
) {
  const rows = reading.weights(layer, head);
  return queries.map((query) => {
    const row = new Float64Array(units.length);
    let total = 0;
    for (const weights of rows.slice(query.begin, query.end)) {
      for (let to = units[0].begin, key = 0; to < weights.length; to++) {
        if (to === units[key].end) key++;
        row[key] += weights[to];
        total += weights[to];
      }
    }
    const divisor = units[0].begin > 0 && total > 0 ? total : query.end - query.begin;
    return row.map((weight) => weight / divisor);
  });
}
