// The whole model, as model/gpt.cpp has it, for one token at a time. A token needs only the keys
// and values of those before it, so a text is read once, however it goes on.
import { attend, softmax, sum } from "./attend.js";
import { unpack, upTo } from "./shell.js";

/**
 * @typedef {number[]} Vector
 * @typedef {Float32Array[]} Rows
 * @typedef {{bits: number, scales: string, numbers: string}} PackedMatrix
 * @typedef {{
 *   layers: number, heads: number, head_size: number, context: number, window: number,
 *   positions: string, attention: string
 * }} Shape
 * @typedef {Shape & {weights: Record<string, PackedMatrix>}} PackedModel
 * @typedef {Shape & {weights: Record<string, Rows>}} Model
 * @typedef {(layer: number, head: number) => boolean} IsOff
 * @typedef {{isOff: IsOff, isHidden?: (position: number) => boolean}} Switches A head that is off
 *   gives zeros, and no query attends to a token that is hidden.
 *
 * What the model worked out for a token is kept, stage by stage, for the pages to show.
 * @typedef {{
 *   projected: {q: Vector, k: Vector}, unturned: {q: Vector, k: Vector},
 *   q: Vector, k: Vector, v: Vector, weights: Vector, output: Vector
 * }} HeadStages
 * @typedef {{
 *   normed: Vector, heads: HeadStages[], attended: Vector, middle: Vector, input: Vector,
 *   gate: Vector, up: Vector, gated: Vector, fed: Vector, output: Vector
 * }} BlockStages
 * @typedef {{id: number, embedding: Vector, blocks: BlockStages[], final: Vector}} TokenStages
 */

/** A row is stored as whole numbers and one scale. @param {PackedMatrix} matrix */
function unpackMatrix({ bits, scales, numbers }) {
  const whole = bits === 8 ? new Int8Array(unpack(numbers)) : new Int16Array(unpack(numbers));
  const all = new Float32Array(whole);
  return Array.from(new Float32Array(unpack(scales))).map((scale, at, { length }) => {
    const row = all.subarray((at * all.length) / length, ((at + 1) * all.length) / length);
    for (let column = 0; column < row.length; column++) row[column] *= scale;
    return row;
  });
}

/** @param {PackedModel} packed @returns {Model} */
export function unpackModel(packed) {
  const named = Object.entries(packed.weights).map(([name, one]) => [name, unpackMatrix(one)]);
  return { ...packed, weights: Object.fromEntries(named) };
}

/**
 * A matrix times a vector. Nearly all the time goes here, and four rows at once are much faster
 * than one.
 * @param {Rows} matrix @param {Vector} vector
 */
function linear(matrix, vector) {
  const x = Float64Array.from(vector);
  const result = [];
  for (let row = 0; row < matrix.length; row += 4) {
    const a = matrix[row];
    const [b, c, d] = [matrix[row + 1] ?? a, matrix[row + 2] ?? a, matrix[row + 3] ?? a];
    let [first, second, third, fourth] = [0, 0, 0, 0];
    for (let i = 0; i < x.length; i++) {
      const value = x[i];
      first += a[i] * value;
      second += b[i] * value;
      third += c[i] * value;
      fourth += d[i] * value;
    }
    result.push(first, second, third, fourth);
  }
  result.length = matrix.length;
  return result;
}

/** @param {Vector} a @param {ArrayLike<number>} b */
const add = (a, b) => a.map((value, at) => value + b[at]);

/** Scales x to a root mean square of 1, and then by a learnt gain. @param {Vector} x @param {Rows} gains */
function rmsNorm(x, [gain]) {
  const size = Math.sqrt(sum(x.map((value) => value * value)) / x.length + 1e-6);
  return x.map((value, at) => (value / size) * gain[at]);
}

/** @param {number} x */
const silu = (x) => x / (1 + Math.exp(-x));

/** Each pair of numbers in a vector has a wave of its own length. @param {number} position @param {number} pair @param {number} size */
const angleOf = (position, pair, size) => position * 10000 ** ((-2 * pair) / size);

/** Rotary positions turn each pair (x[i], x[i + D/2]). @param {Vector} x @param {number} position */
function rotate(x, position) {
  const half = x.length / 2;
  return x.map((value, at) => {
    const angle = angleOf(position, at % half, x.length);
    return value * Math.cos(angle) + (at < half ? -x[at + half] : x[at - half]) * Math.sin(angle);
  });
}

/** A token's row, plus its position unless that is rotary. @param {Model} model @param {number} id @param {number} position */
function embed({ weights, positions }, id, position) {
  const x = Array.from(weights.embed_tokens[id]);
  if (positions === "learned") return add(x, weights.embed_positions[position]);
  if (positions !== "sinusoidal") return x;
  return x.map((value, at) => {
    const wave = at % 2 === 0 ? Math.sin : Math.cos;
    return value + wave(angleOf(position, Math.floor(at / 2), x.length));
  });
}

/**
 * Projects x to a query, a key and a value, splits them among the heads, and lets each attend.
 * @param {Model} model @param {number} layer @param {Vector} x @param {BlockStages[]} earlier
 * @param {Switches} switches @returns {HeadStages[]}
 */
function attendInHeads(model, layer, x, earlier, { isHidden }) {
  /** @param {string} name */
  const own = (name) => model.weights[`layers.${layer}.self_attn.${name}`];
  const position = earlier.length;
  const projected = ["q_proj", "k_proj", "v_proj"].map((name) => linear(own(name), x));
  return upTo(model.heads).map((head) => {
    const size = model.head_size;
    const [query, key, v] = projected.map((all) => all.slice(head * size, (head + 1) * size));
    const unturned = { q: rmsNorm(query, own("q_norm")), k: rmsNorm(key, own("k_norm")) };
    const [q, k] = [unturned.q, unturned.k].map((vector) =>
      model.positions === "rotary" ? rotate(vector, position) : vector,
    );
    // There are no later tokens here, which is all that the causal mask asks.
    const keys = [...earlier.map((block) => block.heads[head].k), k];
    const values = [...earlier.map((block) => block.heads[head].v), v];
    const { weights, output } = attend(q, keys, values, {
      visible: (at) =>
        (model.attention !== "window" || position - at < model.window) && !isHidden?.(at),
      scale: model.attention !== "linear",
      linear: model.attention === "linear",
    });
    return { projected: { q: query, k: key }, unturned, q, k, v, weights, output };
  });
}

/**
 * Tokens exchange information in attention, and each then works on it alone. Both results are
 * added to x, so a block changes only what it needs to.
 * @param {Model} model @param {number} layer @param {Vector} x @param {BlockStages[]} earlier
 * @param {Switches} switches @returns {BlockStages}
 */
function runBlock(model, layer, x, earlier, switches) {
  /** @param {string} name */
  const own = (name) => model.weights[`layers.${layer}.${name}`];

  const normed = rmsNorm(x, own("input_layernorm"));
  const heads = attendInHeads(model, layer, normed, earlier, switches);
  const merged = heads.flatMap(({ output }, head) =>
    switches.isOff(layer, head) ? output.fill(0) : output,
  );
  const attended = linear(own("self_attn.o_proj"), merged);
  const middle = add(x, attended);

  const input = rmsNorm(middle, own("post_attention_layernorm"));
  const [gate, up] = [linear(own("mlp.gate_proj"), input), linear(own("mlp.up_proj"), input)];
  const gated = gate.map((value, at) => silu(value) * up[at]);
  const fed = linear(own("mlp.down_proj"), gated);
  return { normed, heads, attended, middle, input, gate, up, gated, fed, output: add(middle, fed) };
}

/**
 * Reads the tokens. For those at the start of `known` that are still the same, it works out only
 * the blocks that they lack.
 * @param {Model} model @param {number[]} ids @param {Switches} switches @param {TokenStages[]} known
 */
export function runModel(model, ids, switches, known = []) {
  const changed = known.findIndex(({ id }, at) => id !== ids[at]);
  const tokens = known.slice(0, changed < 0 ? known.length : changed);
  for (const id of ids.slice(tokens.length))
    tokens.push({ id, embedding: embed(model, id, tokens.length), blocks: [], final: [] });
  for (let layer = 0; layer < model.layers; layer++) {
    /** @type {BlockStages[]} */
    const earlier = [];
    for (const token of tokens) {
      if (token.blocks.length === layer) {
        const x = token.blocks.at(-1)?.output ?? token.embedding;
        token.blocks.push(runBlock(model, layer, x, earlier, switches));
        if (layer === model.layers - 1)
          token.final = rmsNorm(token.blocks[layer].output, model.weights.norm);
      }
      earlier.push(token.blocks[layer]);
    }
  }
  return tokens;
}

/** One piece's score. @param {Model} model @param {TokenStages} token @param {number} id */
export const logitOf = (model, token, id) => linear([model.weights.lm_head[id]], token.final)[0];

/** A score for each piece, and its chance of coming after `token`. @param {Model} model @param {TokenStages} token */
export function predict(model, token) {
  const logits = linear(model.weights.lm_head, token.final);
  return { logits, probabilities: softmax(logits) };
}
