// The whole model, as model/gpt.cpp has it, for one token at a time. A token needs only the keys
// and values of those before it, so a text is read once, however it goes on.
import { upTo } from "./arrays.js";
import { attend, softmax, sum } from "./attend.js";
import { unpackMatrices } from "./weights.js";

/**
 * @typedef {number[]} Vector
 * @typedef {import("./weights.js").Matrix} Matrix
 * @typedef {import("./weights.js").PackedMatrix} PackedMatrix
 * @typedef {{
 *   layers: number, heads: number, head_size: number, context: number, window: number,
 *   positions: string, attention: string
 * }} Shape
 * @typedef {Shape & {weights: Record<string, PackedMatrix>}} PackedModel
 * @typedef {Shape & {weights: Record<string, Matrix>}} Model
 * @typedef {(layer: number, head: number) => boolean} IsOff
 * @typedef {object} Switches
 * @property {IsOff} isOff A head that is off gives zeros.
 * @property {(position: number) => boolean} [isHidden] The tokens still to be read do not attend there.
 * @property {(row: Vector, position: number) => Vector} [change] What stands in for an embedding.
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

/** @param {PackedModel} packed @returns {Model} */
export const unpackModel = (packed) => ({ ...packed, weights: unpackMatrices(packed.weights) });

/** @param {Vector} a @param {ArrayLike<number>} b */
const add = (a, b) => a.map((value, at) => value + b[at]);

/** Scales x to a root mean square of 1, and then by a learnt gain. @param {Vector} x @param {Matrix} gains */
function rmsNorm(x, gains) {
  const size = Math.sqrt(sum(x.map((value) => value * value)) / x.length + 1e-6);
  return x.map((value, at) => (value / size) * gains.at(0, at));
}

/** @param {number} x */
const silu = (x) => x / (1 + Math.exp(-x));

/** Each pair of numbers in a vector has a wave of its own length. @param {number} position @param {number} pair @param {number} size */
const angleOf = (position, pair, size) => position * 10000 ** ((-2 * pair) / size);

/** Rotary positions turn each pair (x[i], x[i + D/2]). @param {Vector} x @param {number} position */
function rotate(x, position) {
  const half = x.length / 2;
  const turned = [...x];
  for (let at = 0; at < half; at++) {
    const angle = angleOf(position, at, x.length);
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    turned[at] = x[at] * cos - x[at + half] * sin;
    turned[at + half] = x[at] * sin + x[at + half] * cos;
  }
  return turned;
}

/** A token's row, plus its position unless that is rotary. @param {Model} model @param {number} id @param {number} position @param {Switches} switches */
function embed({ weights, positions }, id, position, { change = (row) => row }) {
  const x = change(weights.embed_tokens.row(id), position);
  if (positions === "learned") return add(x, weights.embed_positions.row(position));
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
  const projected = ["q_proj", "k_proj", "v_proj"].map((name) => own(name).times(x));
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
  const attended = own("self_attn.o_proj").times(merged);
  const middle = add(x, attended);

  const input = rmsNorm(middle, own("post_attention_layernorm"));
  const [gate, up] = [own("mlp.gate_proj").times(input), own("mlp.up_proj").times(input)];
  const gated = gate.map((value, at) => silu(value) * up[at]);
  const fed = own("mlp.down_proj").times(gated);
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
    tokens.push({
      id,
      embedding: embed(model, id, tokens.length, switches),
      blocks: [],
      final: [],
    });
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
export const logitOf = (model, token, id) =>
  model.weights.lm_head.times(token.final, id, id + 1)[0];

/** A score for each piece, and its chance of coming after `token`. @param {Model} model @param {TokenStages} token */
export function predict(model, token) {
  const logits = model.weights.lm_head.times(token.final);
  return { logits, probabilities: softmax(logits) };
}
