// The live page's question, held to the command `why`.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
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
  const effectsOf = (all) => all.map(({ effect }) => effect);
  const words = await numbersIn(page.locator(".picks .number:not(:empty)"));
  assertClose(words, effectsOf(expected.words), 1.8);
  const direction = expected.instead_probability > expected.probability ? -1 : 1;
  const ranked = effectsOf(expected.heads).sort((a, b) => direction * (b - a));
  assertClose(await numbersIn(page.locator(".deciding-heads .chip > :last-child")), ranked, 1.8);
  const shown = parseFloat(await page.locator(".rivals .number").first().textContent());
  if (expected.probability > 1e-6) assertClose([shown / 100 / expected.probability], [1], 1);
}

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

test("a toy model's page names the words that are outside its language", async () => {
  const lines = Array.from({ length: 400 }, (_, n) => (n % 3 ? "نامت القطة." : "نام الكلب."));
  writeFileSync(scratch("toy.txt"), lines.join("\n\n"));
  intibah("train", scratch("toy.txt"), "-o", scratch("toy"), "--steps", "2", "--keep-duplicates");
  const page = await openLive(scratch("toy"), "نام الكلب.");
  assert(await page.isHidden(".unknown-note"));
  await page.fill(".typed", "نامت الزرافة.");
  assert.equal(await page.textContent(".unknown"), "الزرافة");
});
