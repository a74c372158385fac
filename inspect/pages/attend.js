// Attention for one query, stage by stage. The page's model, the steps and the lesson all use this.

/** @param {number[]} values */
export function sum(values) {
  let total = 0;
  for (let at = 0; at < values.length; at++) total += values[at];
  return total;
}

/** @param {number[]} a @param {number[]} b */
function dot(a, b) {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += a[at] * b[at];
  return total;
}

/** With no visible key there is nothing to share, and all are zero. @param {number[]} values */
function sharesOf(values) {
  const total = sum(values);
  return values.map((value) => value / total || 0);
}

/** Taking off the highest score changes no share, and keeps exp() finite. @param {number[]} scores */
export function softmax(scores) {
  const powers = [...scores];
  let highest = -Infinity;
  for (let at = 0; at < scores.length; at++) if (scores[at] > highest) highest = scores[at];
  for (let at = 0; at < scores.length; at++) powers[at] = Math.exp(scores[at] - highest);
  return sharesOf(powers);
}

/** Linear attention's φ(x) = elu(x) + 1. @param {number[]} vector */
const phi = (vector) => vector.map((x) => (x > 0 ? x + 1 : Math.exp(x)));

/**
 * Linear attention has no softmax: its scores are already positive, and its mask is a zero.
 * @param {number[]} query @param {number[][]} keys @param {number[][]} values
 * @param {{visible: (key: number) => boolean, scale: boolean, linear?: boolean}} options
 */
export function attend(query, keys, values, { visible, scale, linear }) {
  const seeking = linear ? phi(query) : query;
  const scores = keys.map((key) => dot(seeking, linear ? phi(key) : key));
  const scaled = scores.map((score) => (scale ? score / Math.sqrt(query.length) : score));
  const masked = scaled.map((score, key) => (visible(key) ? score : linear ? 0 : -Infinity));
  const weights = linear ? sharesOf(masked) : softmax(masked);
  const output = values[0].map(() => 0);
  values.forEach((value, key) => {
    for (let at = 0; at < output.length; at++) output[at] += weights[key] * value[at];
  });
  return { scores, scaled, masked, weights, output };
}
