// The model's tokenizer, as tokenizer/ has it: normalisation, and then byte-pair encoding.

/**
 * @typedef {{
 *   pieces: string[], rules: [pattern: string, replacement: string][], space_prefix: boolean,
 *   joins_next: string, joins_previous: string, transparent: string,
 *   diacritics: string, strips_diacritics: boolean
 * }} PackedTokenizer
 */

export const START_TOKEN = 1;
export const CONTROL_TOKENS = 3; // <unk>, <s> and </s>, which no text encodes to.

/** The program spells its patterns for Oniguruma. @param {string} pattern */
export const toRegExp = (pattern, flags = "u") =>
  new RegExp(pattern.replaceAll("\\x{", "\\u{"), flags);

export class Tokenizer {
  /** @param {PackedTokenizer} packed */
  constructor({ pieces, rules, space_prefix, diacritics, strips_diacritics }) {
    this.pieces = pieces;
    this.hasSpacePrefix = space_prefix;
    /** Whether normalize() takes diacritics off this text. @param {string} text */
    this.dropsDiacriticsOf = (text) => strips_diacritics && toRegExp(diacritics).test(text);
    /** Whether a word ends before each piece. */
    this.isBoundary = pieces.map((piece) => !/^([\p{L}\p{N}\p{M}\p{Cf}]|<0x..>$)/u.test(piece));
    this.rules = rules.map(([pattern, by]) => ({ pattern: toRegExp(pattern, "gu"), by }));
    this.ids = new Map(pieces.map((piece, id) => [piece, id]));
    for (const control of pieces.slice(0, CONTROL_TOKENS)) this.ids.delete(control);
  }

  /** @param {string} text */
  normalize(text) {
    for (const { pattern, by } of this.rules) text = text.replace(pattern, by);
    return text.normalize("NFC");
  }

  /** @param {string} normalized */
  encode(normalized) {
    return this.encodeAsIs(this.hasSpacePrefix ? normalized.replace(/[^\n]+/g, " $&") : normalized);
  }

  /** No piece crosses a space, a tab or a line break. @param {string} text */
  encodeAsIs(text) {
    const words = text.replaceAll(" ", "▁").match(/[\n\t]|[^][^▁\n\t]*/gu) ?? [];
    return words.flatMap((word) => this.merge([...word])).flatMap((part) => this.spell(part));
  }

  /** Takes away the space that encode() puts before each line. @param {string} text */
  withoutPrefix(text) {
    return this.hasSpacePrefix ? text.replace(/(^|\n) /g, "$1") : text;
  }

  /** The chances of the next piece, given that it begins with a space. @param {number[]} chances */
  givenSpace(chances) {
    const kept = chances.map((chance, id) => (this.pieces[id].startsWith("▁") ? chance : 0));
    const total = kept.reduce((sum, chance) => sum + chance);
    return kept.map((chance) => chance / total);
  }

  /**
   * Joins neighbours for as long as any two spell a piece. The piece that was learnt first, which
   * has the lowest id, goes first.
   * @param {string[]} parts
   */
  merge(parts) {
    for (;;) {
      const ranks = parts.slice(1).map((part, at) => this.ids.get(parts[at] + part) ?? Infinity);
      const best = Math.min(...ranks);
      if (best === Infinity) return parts;
      const at = ranks.indexOf(best);
      parts.splice(at, 2, parts[at] + parts[at + 1]);
    }
  }

  /** A character that is no piece is spelt in bytes. @param {string} part */
  spell(part) {
    const names = this.ids.has(part)
      ? [part]
      : Array.from(
          new TextEncoder().encode(part),
          (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`,
        );
    return names.map((name) => /** @type {number} */ (this.ids.get(name)));
  }
}
