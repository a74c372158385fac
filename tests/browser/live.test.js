// The live page's tokenizer, labels and model, held to the program's.
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { Tokenizer } from "../../inspect/pages/tokenizer.js";
import {
  HOSTILE,
  STORIES,
  assertClose,
  cellsOf,
  follow,
  intibah,
  numbersIn,
  open,
  queryOf,
  readMaps,
  scratch,
  train,
  trainOnce,
  triangle,
  withVowels,
  write,
} from "./harness.js";

const TEXT = "دخلت القطة الحديقة، وسيكتبونها غدًا";
const SMALL = "--layers 2 --width 32 --heads 2 --vocab-size 600 --batch-size 8".split(" ");
const trainSmall = (name, ...flags) =>
  train(name, ...SMALL, "--steps", "40", "--checkpoint-every", "0", ...flags);
const run = trainSmall("run");

const openLive = (model, ...flags) =>
  open(write("html", [model], "في", "--live", "--words=false", ...flags));
const labelsOf = (page) => page.locator(".rows .token").allTextContents();

/** The last row of every head, to four places, beside the program's. */
async function assertSameWeights(page, { weights }, digits = 3) {
  await page.check("#view-steps");
  for (const [layer, heads] of weights.entries()) {
    await page.check(`#layer-${layer}`);
    for (const [head, rows] of heads.entries()) {
      await page.check(`#head-${head}`);
      assertClose(await numbersIn(page.locator("td.weights")), rows.at(-1), digits);
    }
  }
}

/** The percentages of the five likeliest tokens. `part` picks from "before → after". */
async function assertSamePredictions(page, { predictions }, part = -1) {
  const shown = await page.locator(".predictions .number").allTextContents();
  const percents = shown.map((text) => parseFloat(text.split("→").at(part))).sort((a, b) => b - a);
  const count = part === 0 ? 2 : 5;
  const expected = predictions.at(-1).map(({ probability }) => 100 * probability);
  assertClose(percents.slice(0, count), expected.slice(0, count), 0);
}

test("typed text gives the program's weights and predictions", async () => {
  const expected = readMaps([run], TEXT);
  const page = await openLive(run);
  await page.fill(".typed", "دخلت القطة السوق"); // What it keeps of this must not show.
  await page.fill(".typed", TEXT);
  await assertSamePredictions(page, expected);
  await assertSameWeights(page, expected);
});

/** Seeded mixes of all that normalisation, byte tokens and labels treat specially. */
function messyTexts(count) {
  const parts = [..."ابلهة  ــ\n\t▁2ًَّٰٔ\u200f\u202b\ufeff\u200cﻻﺐﹰﷺﷲ²ڤ😀،..:i\u00a0", "<s>", " القطة"];
  let seed = 1;
  const draw = () => parts[(seed = (seed * 48271) % 2147483647) % parts.length];
  return Array.from({ length: count }, () => Array.from({ length: 14 }, draw).join(""));
}

test("ids, pieces' labels and words are the program's on stories and on messy text", async () => {
  const stories = readFileSync(resolve(STORIES, "town.txt"), "utf8").slice(0, 20000);
  const vocalised = withVowels(run);
  for (const model of [
    vocalised,
    trainSmall("bare", "--strip-diacritics", "--vocab-size", "2000"),
  ]) {
    const page = await openLive(model);
    const packed = JSON.parse(await page.textContent("#data")).live.tokenizer;
    const tokenizer = new Tokenizer(packed);
    const text = stories + messyTexts(400).join(" ");
    const { ids } = JSON.parse(intibah("tokenize", model, "--text", text, "--json"));
    assert.deepEqual(tokenizer.encode(tokenizer.normalize(text)), ids);
  }
  const page = await openLive(vocalised);
  await page.setViewportSize({ width: 1400, height: 900 });
  for (const text of [HOSTILE, "كَتَبَ الدَّرْسَ", ...messyTexts(4)]) {
    await page.fill(".typed", text);
    for (const unit of ["pieces", "words"]) {
      await page.check(`#unit-${unit}`);
      const map = intibah("attention", vocalised, "--text", text, `--words=${unit === "words"}`);
      const rows = map.split("\n").filter((line) => line.startsWith("q"));
      const labels = rows.map((line) => line.slice(line.lastIndexOf("  ") + 2));
      assert.deepEqual((await labelsOf(page)).slice(1), labels.slice(1));
    }
  }
});

test("a click switches a head off, and predictions show before and after", async () => {
  const [before, after] = [readMaps([run], TEXT), readMaps([run], TEXT, "--ablate", "0.1")];
  assert.notDeepEqual(before.weights[1], after.weights[1]);
  const page = await openLive(run, "--head", "1");
  await page.fill(".typed", TEXT);
  await page.check("#switch-off");
  await page.reload();
  assert.equal(await page.textContent("#off-heads"), "0.1");
  await assertSamePredictions(page, before, 0);
  await assertSamePredictions(page, after, 1);
  await assertSameWeights(page, after);
  await page.check("#layer-0");
  await page.uncheck("#switch-off");
  await assertSameWeights(page, before);
});

test("the text goes on token by token as the program's does, and the map grows", async () => {
  const greedy = ["--generate", "3", "--temperature", "0", "--ignore-end"];
  const { text, weights } = readMaps([run], "في", ...greedy);
  const page = await openLive(run);
  await page.click(".continue");
  await page.keyboard.press("Enter");
  await page.locator(".predictions button").first().click();
  assert.equal(await page.inputValue(".typed"), text);
  assertClose(await cellsOf(page), triangle(weights[0][0]), 2);
  assert(await page.isVisible(".generated-note"));
});

test("after a space, the next word is predicted and added as the program does it", async () => {
  const greedy = ["--generate", "1", "--temperature", "0", "--ignore-end"];
  const page = await openLive(run);
  await page.fill(".typed", "في\u00a0 ");
  assert.equal(await queryOf(page), "في");
  await page.fill(".typed", "في\nال ");
  assert.equal(await queryOf(page), "ال");
  for (const label of await page.locator(".predictions .token").allTextContents())
    assert(!label.startsWith("…"), label);
  await page.click(".continue");
  assert.equal(await page.inputValue(".typed"), readMaps([run], "في\nال ", ...greedy).text);
  assert.match(await page.inputValue(".typed"), /^في\nال /);
});

test("adding keeps the text as it was typed, and an added end survives a reload", async () => {
  const typed = "جمـــيل ﻻ";
  const page = await openLive(run);
  await page.fill(".typed", typed);
  await page.click(".continue");
  assert((await page.inputValue(".typed")).startsWith(typed));
  const count = (await labelsOf(page)).length;
  const link = await page.evaluate(() => location.href);
  await follow(page, link.replace(/text-added=\d+/, "$&+1"));
  assert.deepEqual((await labelsOf(page)).slice(count), ["‹النهاية›"]);
});

test("two sentences stand side by side, each with its own map", async () => {
  const page = await openLive(run);
  await page.check("#second");
  await page.uncheck("#second");
  await page.locator(".typed").first().fill("من");
  await page.check("#second");
  assert.equal(await page.locator(".typed").last().inputValue(), "من", "a mere copy is made again");
  await page.locator(".typed").first().fill("في");
  await page.locator(".typed").last().fill("في البيت");
  await page.reload();
  const expected = ["في", "في البيت"].map((text) => triangle(readMaps([run], text).weights[0][0]));
  assertClose(await cellsOf(page), expected.flat(), 2);
  const boxes = await Promise.all(
    (await page.locator(".sentence").all()).map((one) => one.boundingBox()),
  );
  assert.equal(boxes[0].y, boxes[1].y);
  await page.uncheck("#second");
  assert.equal(await page.locator(".sentence:visible").count(), 1);
  await page.reload();
  await page.check("#second");
  assert.equal(await page.locator(".typed").last().inputValue(), "في البيت");
});

test("no text leaves the start token, and too much is cut with a note", async () => {
  const page = await openLive(run);
  await page.check("#hide-first");
  await page.fill(".typed", "");
  assert.equal(await queryOf(page), "‹البداية›");
  await page.fill(".typed", "قطة".repeat(10_000));
  assert(await page.isVisible(".cut-note"));
  assert(await page.isDisabled(".continue"));
  await page.check("#view-steps");
  assert.equal(await page.locator(".step-rows tr").count(), 128);
});

test("4 × 192 with 32,768 pieces fits in 25 MB, with its predictions, and weights within 0.01", async () => {
  // Every word of four letters from these sixteen, three times, which is enough for so many pieces.
  const letters = [..."ابتجدرسعفقلمنهوي"];
  const words = Array.from({ length: 16 ** 4 }, (_, n) =>
    [12, 8, 4, 0].map((shift) => letters[(n >> shift) % 16]).join(""),
  );
  writeFileSync(
    scratch("words.txt"),
    words.map((w, n) => `${w} ${w} ${w}${n % 20 ? " " : "\n\n"}`).join(""),
  );
  const pieces = scratch("pieces");
  intibah("prepare", scratch("words.txt"), STORIES, "-o", pieces, "--vocab-size", "32768");
  const flags = "--layers 4 --width 192 --steps 100 --batch-size 2".split(" ");
  trainOnce("large", STORIES, "--tokenizer", pieces, ...flags);
  const file = write("html", [scratch("large")], TEXT, "--live", "--words=false");
  assert(statSync(file).size > 20e6 && statSync(file).size < 25e6);
  const page = await open(file);
  assert(await page.isVisible("#rough-note"));
  const expected = readMaps([scratch("large")], TEXT);
  assert(expected.predictions.at(-1)[0].probability > 0.05, "a flat guess would test nothing");
  await assertSamePredictions(page, expected);
  await assertSameWeights(page, expected, 1.8);
});
