// The words that the model knows, and the rival that the page offers for one of them.

const CLOSED_PAIRS = [
  ["هو", "هي"],
  ["الذي", "التي"],
  ["هذا", "هذه"],
  ["ذلك", "تلك"],
].flatMap((pair) => ["", "و", "ف"].map((prefix) => pair.map((word) => prefix + word)));

/** Each turns a masculine form into a feminine one, or back. @type {[RegExp, string][]} */
const GENDER_RULES = [
  [/^([وف]?[سل]?)ي(..+)$/, "$1ت$2"], // يكتب، تكتب
  [/^([وف]?[سل]?)ت(..+)$/, "$1ي$2"],
  [/^([وف]?ي.+)ون$/, "$1ن"], // يكتبون، يكتبن
  [/^([وف]?ي.+[^و])ن$/, "$1ون"],
  [/^(...+)$/, "$1ة"], // جديد، جديدة
  [/^(...+)ة$/, "$1"],
  [/^(...+)ا$/, "$1ة"], // سعيدا، سعيدة
  [/^(?![وف]?ال)(...+)$/, "$1ت"], // وصل، وصلت
  [/^(?![وف]?ال)(...+)ت$/, "$1"],
  [/^(?![وف]?ال)(..+)[ىا]$/, "$1ت"], // مشى، مشت
  [/^(?![وف]?ال)(..+)ت$/, "$1ى"],
  [/^(ال)?أ(...)$/, "$1$2اء"], // أحمر، حمراء
  [/^(ال)?(...)اء$/, "$1أ$2"],
  [/^(?![وف]?ال)(..+)ه$/, "$1ها"], // كتابه، كتابها
  [/^(?![وف]?ال)(..+)ها$/, "$1ه"],
];

export class Lexicon {
  /**
   * @param {string | undefined} known The words that the training text has often enough, the
   *   commonest first, with spaces between. Without that text, whole pieces stand in for them.
   * @param {string[]} pieces
   */
  constructor(known, pieces) {
    this.isFromText = known !== undefined;
    const whole = () => pieces.filter((piece) => piece.startsWith("▁")).map((one) => one.slice(1));
    this.list = ` ${known ?? whole().join(" ")} `;
  }

  /** Lower for a commoner word, and −1 for one that is not known. @param {string} word */
  rank = (word) => this.list.indexOf(` ${word} `);

  /** @param {string} text */
  hardlyKnown(text) {
    const words = new Set(this.isFromText ? text.match(/[\p{L}\p{N}\p{M}]+/gu) : []);
    return [...words].filter((word) => this.rank(word) < 0);
  }

  /** The other gender's form of a word, or "" if no rule gives one that the model knows. @param {string} word */
  otherGender(word) {
    const closed = CLOSED_PAIRS.find((pair) => pair.includes(word));
    const forms = closed ?? GENDER_RULES.map(([pattern, by]) => word.replace(pattern, by));
    const known = forms.filter((form) => form !== word && this.isCounterpart(word, form));
    return known.sort((a, b) => this.rank(a) - this.rank(b))[0] ?? "";
  }

  /** @param {string} word @param {string} form */
  isCounterpart(word, form) {
    // A piece may be only the start of a word, as الحديق is.
    if (!this.isFromText && word.startsWith(form)) return false;
    // A word that takes the article is no verb, so يوم has no feminine توم.
    const masculine = [word, form].find((one) => one.startsWith("ي"));
    if (masculine && word[0] !== form[0] && this.rank(`ال${masculine}`) >= 0) return false;
    return this.rank(form) >= 0;
  }
}
