// What the numbers of why.js allow us to say, as inspect/verdict.cpp has it.
import { headName, labelNode } from "./maps.js";
import { fixed, html, number, percent, say } from "./shell.js";

/**
 * @typedef {object} Answer It fills in as the model is run again and again.
 * @property {string[]} names The word, and any rival.
 * @property {number[]} chances Theirs. There are none if the question cannot be asked.
 * @property {number} margin
 * @property {number} prior The margin with no earlier words.
 * @property {number} withAllHeads The margin with no head switched off.
 * @property {number[]} [words] The effects of the earlier words, in favour of the likelier name.
 * @property {number[]} [heads] Those of the heads, layer by layer.
 *
 * @typedef {(Node | string)[]} Phrase
 */

const LEAST_EFFECT = 0.4; // In nats. A smaller margin is a tie, and a smaller effect is no cause.
const VERY_UNLIKELY = 1e-5;

/** −1 if the rival is the likelier, and otherwise 1. @param {Answer} answer */
export const directionOf = ({ names, margin }) => (names.length > 1 && margin < 0 ? -1 : 1);

/** @param {Answer} answer */
const isTie = ({ names, margin }) => names.length > 1 && Math.abs(margin) < LEAST_EFFECT;

/** The indices of the one or two effects that stand out, if any do. @param {Answer} answer @param {"words" | "heads"} kind */
export function standingOut(answer, kind) {
  const effects = answer[kind] ?? [];
  const largest = Math.max(0, ...effects);
  const leaders = [...effects.keys()].filter((at) => effects[at] > (largest * 2) / 3);
  return !isTie(answer) && largest >= LEAST_EFFECT && leaders.length <= 2 ? leaders : [];
}

/** @param {string} word */
const quoted = (word) => html("b", {}, "«", labelNode(word), "»");

/** @param {number} margin @returns {Phrase} */
function oddsPhrase(margin) {
  const odds = Math.exp(Math.abs(margin));
  if (odds > 1e6) return [say("أكثر من مليون إلى 1", "over a million to 1")];
  return [number(fixed(odds, odds < 9.95 ? 1 : 0)), say(" إلى 1", " to 1")];
}

/** As in "35 to 1 for «تضم»". @param {string[]} names @param {number} margin @returns {Phrase} */
function marginPhrase(names, margin) {
  if (names.length === 1) return [number(percent(Math.exp(margin)))];
  if (Math.abs(margin) < LEAST_EFFECT) return [say("تعادل", "a tie")];
  return [...oddsPhrase(margin), say(" لصالح ", " for "), quoted(names[margin < 0 ? 1 : 0])];
}

/** @param {Answer} answer @param {string[]} off @returns {Phrase} */
function choiceSentence(answer, off) {
  const { names, margin } = answer;
  const [first, second] = (directionOf(answer) < 0 ? names.toReversed() : names).map(quoted);
  const opening =
    off.length > 0
      ? [say("مع تعطيل ", "With "), number(off.join(", ")), say("، ", " off, the model ")]
      : [say("", "The model ")];
  if (names.length === 1) {
    const chance = [say(" احتمال ", " a chance of "), ...marginPhrase(names, margin)];
    return [...opening, say("يعطي النموذج ", "gives "), first, ...chance, ". "];
  }
  if (isTie(answer)) {
    const pair = [quoted(names[0]), say(" و", " from "), quoted(names[1])];
    const odds = [say(" هنا: النسبة ", " here: the odds are "), ...oddsPhrase(margin)];
    return [...opening, say("لا يميّز النموذج بين ", "cannot tell "), ...pair, ...odds, "."];
  }
  const pair = [first, say(" على ", " to "), second];
  const odds = [say(" بنسبة ", " by "), ...oddsPhrase(margin)];
  return [...opening, say("يفضّل النموذج ", "prefers "), ...pair, ...odds, ". "];
}

/** @param {Node[]} leaders @param {string} opening @param {string} none @returns {Phrase} */
function leadersSentence([first, second], opening, none) {
  if (!first) return [none];
  return [opening, first, ...(second ? [say(" و", " and "), second] : []), ". "];
}

/** @param {Answer} answer @param {string[]} labels The earlier words. @param {string[]} off @returns {Phrase} */
export function verdictOf(answer, labels, off) {
  if (!answer.heads || isTie(answer)) return choiceSentence(answer, off);
  return [
    ...choiceSentence(answer, off),
    ...leadersSentence(
      standingOut(answer, "words").map((at) => quoted(labels[at])),
      say("أكثر الكلمات ترجيحًا لذلك: ", "Of the words, most in its favour: "),
      say("لا تبرز كلمة على غيرها. ", "No word stands out. "),
    ),
    ...leadersSentence(
      standingOut(answer, "heads").map((at) => html("b", {}, number(headName(at)))),
      say("أكثر الرؤوس ترجيحًا لذلك: ", "Of the heads, most in its favour: "),
      say("لا يبرز رأس على غيره.", "No head stands out."),
    ),
  ];
}

/** The margins to hold this one against. @param {Answer} answer @param {boolean} hasHeadsOff @returns {Phrase} */
export function baselinesOf({ names, prior, withAllHeads }, hasHeadsOff) {
  const before = [say("قبل التعطيل: ", "With every head on: ")];
  return [
    ...(hasHeadsOff ? [...before, ...marginPhrase(names, withAllHeads), ". "] : []),
    ...[say("دون أي كلمة سابقة: ", "With no earlier words: "), ...marginPhrase(names, prior), "."],
  ];
}

/** The reasons not to take the verdict for a judgement of the words in this context. @param {Answer} answer */
export function cautionsOn(answer) {
  const { names, chances, margin, prior, words = [] } = answer;
  if (names.length === 1) return [];
  /** @param {RegExp} characters */
  const differIn = (characters) =>
    String(names[0].match(characters)) !== String(names[1].match(characters));
  const isMostlyPrior = directionOf(answer) * prior > Math.abs(margin) / 2;
  /** @type {[boolean, string, string][]} */
  const cautions = [
    [
      isMostlyPrior && !isTie(answer) && words.length > 0,
      "معظم هذا التفضيل أو كله قائم دون أي كلمة سابقة.",
      "Most or all of that margin is there with no earlier words.",
    ],
    [
      Math.max(...chances) < VERY_UNLIKELY,
      "الكلمتان كلتاهما مستبعدتان جدًا هنا، فالنسبة بينهما لا تعني الكثير.",
      "Both words are very unlikely here, so the odds between them mean little.",
    ],
    [
      differIn(/[\p{P}\p{S}\p{Z}]/gu),
      "تختلف الكلمتان في الترقيم أو المسافات، وقد يكون هذا ما حسم النسبة.",
      "The two differ in punctuation or spaces, which may decide the odds.",
    ],
    [
      differIn(/\p{M}/gu),
      "تختلف الكلمتان في التشكيل، وقد يكون هذا ما حسم النسبة.",
      "The two differ in vowel marks, which may decide the odds.",
    ],
  ];
  return cautions.filter(([holds]) => holds).map(([, arabic, english]) => say(arabic, english));
}
