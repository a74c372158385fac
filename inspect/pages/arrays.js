// Small helpers that need no page, so that the model's arithmetic runs without one.

/** @param {number} length */
export const upTo = (length) => [...Array(length).keys()];

/** The bytes of numbers that the program packed. @param {string} base64 */
export function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes.buffer;
}
