// Attention for one query, stage by stage. The lesson and the inspector's steps both show this.

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number[]} a @param {number[]} b */
const dot = (a, b) => sum(a.map((value, at) => value * b[at]));

/** Linear attention's φ(x) = elu(x) + 1. @param {number[]} vector */
const phi = (vector) => vector.map((x) => (x > 0 ? x + 1 : Math.exp(x)));

/**
 * Linear attention has no softmax: its scores are already positive, and its mask is a zero.
 * @param {number[]} query @param {number[][]} keys @param {number[][]} values
 * @param {{visible: (key: number) => boolean, scale: boolean, linear?: boolean}} options
 */
export function attend(query, keys, values, { visible, scale, linear }) {
  const scores = keys.map((key) => (linear ? dot(phi(query), phi(key)) : dot(query, key)));
  const scaled = scores.map((score) => (scale ? score / Math.sqrt(query.length) : score));
  const masked = scaled.map((score, key) => (visible(key) ? score : linear ? 0 : -Infinity));
  const highest = Math.max(...masked);
  const positive = linear ? masked : masked.map((score) => Math.exp(score - highest));
  const total = sum(positive);
  const weights = positive.map((value) => value / total);
  const output = values[0].map((_, at) => sum(values.map((v, key) => weights[key] * v[at])));
  return { scores, scaled, masked, weights, output };
}
