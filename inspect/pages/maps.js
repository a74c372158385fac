// The inspector's numbers, as maps_page() packs them, and what the reader has chosen to see.
import { pageData, say, token } from "./shell.js";

/**
 * @typedef {{begin: number, end: number, label: string}} Unit Tokens [begin, end): a piece or word.
 * @typedef {{ablated: boolean, numbers: string, unpacked?: Float32Array}} Head
 * @typedef {{id: number, label: string, probability: number}} Prediction
 * @typedef {{step: number, heads: Head[][], predictions: Prediction[][]}} Snapshot
 * @type {{
 *   tokens: {text: string, label: string, control: boolean}[], words: Unit[], snapshots: Snapshot[],
 *   attention: "full" | "window" | "linear", window: number, head_size: number,
 *   prompt_length: number, layer: number, head: number, query: number
 * }}
 */
export const maps = pageData();

// `query` and `key` are token positions, whether pieces or words are shown.
export const state = {
  snapshot: maps.snapshots.length - 1,
  layer: maps.layer,
  head: maps.head,
  query: maps.query,
  key: 0,
  keyChosen: false, // Until the reader chooses a key, it is the query's strongest.
  unit: "pieces",
  view: "model",
  hideFirst: false,
  enlarge: false,
};

/** @typedef {(change: Partial<typeof state>) => void} Update */

/** @type {Unit[]} */
export const pieces = maps.tokens.map(({ label }, at) => ({ begin: at, end: at + 1, label }));

/** @param {string} label */
export const labelNode = (label) => token(label === "<s>" ? say("‹البداية›", "‹start›") : label);

export const shownUnits = () =>
  (state.unit === "words" ? maps.words : pieces).slice(state.hideFirst ? 1 : 0);

/** @param {Unit[]} units @param {number} position */
export const unitAt = (units, position) => units.findIndex((unit) => position < unit.end);

/** Whether any token of `query` may attend to any of `key`. @param {Unit} query @param {Unit} key */
export const sees = (query, key) =>
  key.begin < query.end && (maps.attention !== "window" || query.begin - key.end + 1 < maps.window);

export const isAblated = (layer = state.layer, head = state.head) =>
  maps.snapshots[state.snapshot].heads[layer][head].ablated;

/** Unpacked on first use, so that more checkpoints don't slow the opening. */
function numbersOf(layer = state.layer, head = state.head) {
  const packed = maps.snapshots[state.snapshot].heads[layer][head];
  if (!packed.unpacked) {
    const text = atob(packed.numbers);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    packed.unpacked = new Float32Array(bytes.buffer);
  }
  return packed.unpacked;
}

/** The chosen head's q, k and v, each [T][D]. */
export function vectors() {
  const numbers = numbersOf();
  const size = maps.head_size;
  const [q, k, v] = [0, 1, 2].map((part) =>
    pieces.map((_, at) => {
      const begin = (part * pieces.length + at) * size;
      return Array.from(numbers.subarray(begin, begin + size));
    }),
  );
  return { q, k, v };
}

/**
 * Weights between units, [query][key]: summed over the key's pieces and averaged over the query's.
 * A row is divided by its total, which is how the rest grow when the start token is left out.
 * @param {Unit[]} units
 */
export function weightsBetween(units, layer = state.layer, head = state.head) {
  const triangle = numbersOf(layer, head).subarray(3 * pieces.length * maps.head_size);
  return units.map((query) => {
    const row = new Float64Array(units.length);
    let total = 0;
    for (let from = query.begin; from < query.end; from++) {
      const offset = (from * (from + 1)) / 2;
      for (let to = units[0].begin, key = 0; to <= from; to++) {
        if (to === units[key].end) key++;
        row[key] += triangle[offset + to];
        total += triangle[offset + to];
      }
    }
    for (let key = 0; total > 0 && key < row.length; key++) row[key] /= total;
    return row;
  });
}
