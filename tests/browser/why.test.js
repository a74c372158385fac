// The live page's question, held to the command `why`.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { Lexicon } from "../../inspect/pages/lexicon.js";
import {
  assertClose,
  follow,
  intibah,
  numbersIn,
  open,
  queryOf,
  scratch,
  train,
  write,
} from "./harness.js";

const SMALL = "--layers 2 --width 32 --heads 4 --vocab-size 1500 --batch-size 8 --steps 150";
const trainSmall = (name, ...flags) =>
  train(name, ...SMALL.split(" "), "--checkpoint-every", "0", ...flags);
const run = trainSmall("run");
const TEXT = "دخلت القطة الحديقة، وهي تبحث";

const openLive = (model, text = TEXT) => open(write("html", [model], text, "--live"));
const answered = (page) =>
  page.waitForFunction(() => !document.querySelector(".why[aria-busy=true]"));
const pick = (page, word) => page.locator(".picks button", { hasText: word }).first().click();

async function assertSameAnswer(page, model, text, word, ...flags) {
  const expected = JSON.parse(
    intibah("why", model, "--text", text, "--word", word, "--json", ...flags),
  );
  await answered(page);
  const direction = expected.instead_probability > expected.probability ? -1 : 1;
  const effectsOf = (all) => all.map(({ effect }) => direction * effect);
  const words = await numbersIn(page.locator(".picks .number:not(:empty)"));
  assertClose(words, effectsOf(expected.words), 1.8);
  const on = expected.heads.filter(({ layer, head }) => !flags.includes(`${layer}.${head}`));
  const ranked = effectsOf(on).sort((a, b) => b - a);
  const quotedIn = (text) => text.match(/«.*?»/g);
  assert.deepEqual(quotedIn(await page.textContent(".verdict")), quotedIn(expected.verdict));
  assertClose(await numbersIn(page.locator(".deciding-heads .chip > :last-child")), ranked, 1.8);
  const shown = parseFloat(await page.locator(".rivals .number").first().textContent());
  if (expected.probability > 1e-6) assertClose([shown / 100 / expected.probability], [1], 1);
}

test("a model whose pieces are too short to show gender gets the command's numbers too", async () => {
  const letters = trainSmall("letters", "--vocab-size", "330");
  const page = await openLive(letters, "دخلت القطة وهي");
  await pick(page, "وهي");
  await page.fill(".rival", "وهو");
  await assertSameAnswer(page, letters, "دخلت القطة", "وهي", "--instead", "وهو");
});

test("a picked word gets its other gender as a rival, and the command's numbers", async () => {
  const page = await openLive(run);
  assert(await page.isChecked("#unit-words"));
  await pick(page, "وهي");
  await assertSameAnswer(page, run, "دخلت القطة الحديقة،", "وهي", "--instead", "وهو");
  assert.equal(await page.inputValue(".rival"), "وهو");
  await page.fill(".rival", "");
  await assertSameAnswer(page, run, "دخلت القطة الحديقة،", "وهي");

  const head = await page.locator(".deciding-heads button").nth(1).getAttribute("data-head");
  await page.locator(".deciding-heads button").nth(1).click();
  assert(await page.isChecked(`#head-${head.split(".")[1]}`));
  assert((await page.isVisible(".plot")) && (await page.isVisible(".step-rows")));
  await page.check("#switch-off");
  await assertSameAnswer(page, run, "دخلت القطة الحديقة،", "وهي", "--ablate", head);
  await page.click("#language");
  assert.match(await page.textContent(".verdict"), new RegExp(`^With ${head} off`));
  assert.match(await page.textContent(".baselines"), /^With every head on: .*no earlier words/);
});

for (const flags of ["--attention window --window 2", "--attention linear"]) {
  test(`typed words of several pieces give the command's numbers with ${flags}`, async () => {
    const model = trainSmall(flags.split(" ")[1], ...flags.split(" "));
    const page = await openLive(model);
    await page.fill(".asked-word", "وسيكتبونها");
    await page.fill(".rival", "ڤيلا");
    await assertSameAnswer(page, model, TEXT, "وسيكتبونها", "--instead", "ڤيلا");
  });
}

test("the picked word stays picked through edits, and a link carries the question", async () => {
  const page = await openLive(run);
  await pick(page, "وهي");
  await page.check("#second");
  await page.locator(".typed").last().fill("دخل الكلب الصغير الحديقة، وهي تبحث");
  await page.locator(".rival").last().fill("وهم");
  const link = await page.evaluate(() => location.href); // page.url() may lag behind it.
  await follow(page, link.replace(/#.*/, "#en"));
  await follow(page, link);
  await answered(page);
  const values = (name) => page.$$eval(name, (all) => all.map(({ value }) => value));
  assert.deepEqual(await values(".asked-word"), ["وهي", "وهي"]);
  assert.deepEqual(await values(".rival"), ["وهو", "وهم"]);
  assert.equal(await queryOf(page), "،");
  assert.equal(await page.locator("#texts .query").last().textContent(), "،");
});

test("with nothing picked it asks about its own next word, unless the text is too long", async () => {
  const page = await openLive(run);
  await answered(page);
  assert.match(await page.inputValue(".asked-word"), /^\p{L}[\p{L}\p{M}]*$/u);
  await page.fill(".typed", "قطة ".repeat(70));
  await answered(page);
  assert(await page.isVisible(".refused-note"));
});

test("a typed rival outlasts a change of the word, and the page says when it has none", async () => {
  const page = await openLive(run);
  await pick(page, "وهي");
  await page.fill(".rival", "ثم.");
  await page.fill(".asked-word", "لكن");
  await assertSameAnswer(page, run, "دخلت القطة الحديقة،", "لكن", "--instead", "ثم.");
  assert.match(await page.textContent(".cautions"), /الترقيم/);
  await pick(page, "الحديقة");
  await answered(page);
  assert.equal(await page.inputValue(".rival"), "");
  assert(await page.isVisible(".no-rival-note"));
});

test("vowels are taken off with a note, and the cat and the garden get theirs", async () => {
  const page = await openLive(run);
  assert((await page.isHidden(".vowels-note")) && (await page.isHidden(".riddle-note")));
  await page.fill(".typed", "دَخَلَتِ القِطَّةُ الحديقةَ وهي");
  await page.fill(".asked-word", "تبحث");
  await assertSameAnswer(page, run, "دخلت القطة الحديقة وهي", "تبحث", "--instead", "يبحث");
  assert((await page.isVisible(".vowels-note")) && (await page.isVisible(".riddle-note")));
});

test("a rival is offered only if it is a known word of the other gender", () => {
  const pairs = "يكتب تكتب،يشتري تشتري،الجديد الجديدة،وصل وصلت،مشى مشت،أحمر حمراء،وهو وهي";
  const others = "الحديقة الوقت يوم اليوم توم فذلك";
  const lexicon = new Lexicon(`${pairs.replaceAll("،", " ")} ${others}`, []);
  for (const [masculine, feminine] of pairs.split("،").map((pair) => pair.split(" "))) {
    assert.equal(lexicon.otherGender(masculine), feminine);
    assert.equal(lexicon.otherGender(feminine), masculine);
  }
  for (const word of others.split(" ")) assert.equal(lexicon.otherGender(word), "", word);
  assert.equal(new Lexicon(undefined, ["▁الحديق", "▁الحديقة"]).otherGender("الحديقة"), "");
});

test("the page names the words that the model hardly knows", async () => {
  const lines = Array.from({ length: 400 }, (_, n) => (n % 3 ? "نامت القطة." : "نام الكلب."));
  writeFileSync(scratch("toy.txt"), lines.join("\n\n"));
  intibah("train", scratch("toy.txt"), "-o", scratch("toy"), "--steps", "2", "--keep-duplicates");
  const page = await openLive(scratch("toy"), "نام الكلب.");
  await page.fill(".asked-word", "نامت");
  await answered(page);
  assert(await page.isHidden(".unknown-note"));
  await page.fill(".typed", "نامت الزرافة.");
  assert.equal(await page.textContent(".unknown"), "الزرافة");
});
