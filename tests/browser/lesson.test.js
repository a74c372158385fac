import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  PHONE,
  assertClose,
  assertFitsWidth,
  intibah,
  numbersIn,
  open,
  scratch,
  sum,
} from "./harness.js";

const lesson = scratch("lesson.html");
intibah("explain", "-o", lesson);

const STAGES_A = ["scores", "scaled", "masked", "weights", "output"];
const STAGES_B = ["scores", "scaled", "weights", "output"];
const { examples } = JSON.parse(intibah("explain", "--json"));
const exampleA = examples.find(({ q, causal }) => q[0].length === 2 && causal);
const exampleB = examples.find(({ q }) => q[0].length === 4);

/** What the model's own attention code makes of `input`. */
function explain(input) {
  writeFileSync(scratch("input.json"), JSON.stringify(input));
  return JSON.parse(intibah("explain", "--json", "--input", scratch("input.json"))).examples[0];
}

async function assertShows(page, section, stages, example) {
  for (const stage of stages) {
    const expected = example[stage].flat().map((value) => value ?? -Infinity);
    assertClose(await numbersIn(page.locator(`${section} .${stage} td`)), expected, 4);
  }
}

test("the lesson opens on the worked examples", async () => {
  const page = await open(lesson);
  await assertShows(page, "#stages-a", STAGES_A, exampleA);
  await assertShows(page, "#stages-b", STAGES_B, exampleB);
});

for (const [degrees, size, scale, causal] of [
  [-120, 2, true, true],
  [45, 2, true, false],
  [45, 512, true, true],
  [45, 512, false, true],
  [10, 64, false, false],
]) {
  test(`it matches C++ at ${degrees}°, d = ${size}, scale ${scale}, mask ${causal}`, async () => {
    const page = await open(lesson);
    await page.fill("#angle", String(degrees));
    await page.fill("#dimension", String(Math.log2(size)));
    await page.setChecked("#scale", scale);
    await page.setChecked("#causal", causal);

    const turned = [Math.cos, Math.sin].map((f) => Math.SQRT2 * f((degrees * Math.PI) / 180));
    const widen = (row) =>
      Array(size / 2)
        .fill(row)
        .flat()
        .map((x) => x * (2 / size) ** 0.25);
    const [q, k] = [exampleA.q.with(2, turned).map(widen), exampleA.k.map(widen)];
    const expected = explain({ q, k, v: exampleA.v, scale, causal });
    await assertShows(page, "#stages-a", STAGES_A, expected);
    assertClose(await numbersIn(page.locator("#inputs-a .q td")), q.flat(), 2);
    assert.equal(await page.isVisible("#collapsed"), Math.max(...expected.weights[2]) > 0.99);
    await assertFitsWidth(page);
  });
}

test("moving the pronoun with the keyboard turns its attention to the cat", async () => {
  const page = await open(lesson);
  await page.focus("#closeness");
  for (let tenth = 0; tenth < 8; tenth++) await page.keyboard.press("PageUp");
  const x = exampleB.q.with(2, [1, 0.2, 1, 0.2]);
  await assertShows(page, "#stages-b", STAGES_B, explain({ q: x, k: x, v: x, causal: false }));
  assert.deepEqual(await numbersIn(page.locator("#pronoun .number")), [0.39, 0.21, 0.4]);
});

test("the whole model finds each animal's sound, and only by attention", async () => {
  const page = await open(lesson);
  const stage = (name) => numbersIn(page.locator(`#toy-stages .${name} td`));
  for (const [animal, sound] of ["تموء", "ينبح", "يغرد"].entries()) {
    await page.locator("[name=word-0]").nth(animal).check();
    await page
      .locator("[name=word-1]")
      .nth(animal % 2)
      .check();
    assert.equal(await page.textContent("#toy-answer"), sound);
    assert(Math.max(...(await stage("probabilities"))) > 0.9);
    assert((await stage("weights")).at(-2) > 0.5, "the place attends to the animal");
    const [x, a, f] = [await stage("x"), await stage("attended"), await stage("fed")];
    assertClose(
      await stage("output"),
      x.map((value, at) => value + a[at] + f[at]),
      1.4,
    );
  }
  await page.check("#toy-off");
  assert(await page.isVisible("#toy-off-note"));
  await page.reload();
  const blind = await stage("probabilities");
  await page.locator("[name=word-0]").first().check();
  assert.deepEqual(await stage("probabilities"), blind);
});

test("a stage can be checked by hand from its learnt matrix, and none is cut off", async () => {
  const page = await open(lesson);
  const stage = (name) => numbersIn(page.locator(`#toy-stages .${name} td`));
  const [matrix, input] = [await stage("up_proj"), (await stage("input")).slice(-4)];
  const rows = Array.from({ length: 6 }, (_, row) => matrix.slice(4 * row, 4 * row + 4));
  const byHand = rows.map((row) => sum(row.map((weight, at) => weight * input[at])));
  assertClose((await stage("up")).slice(-6), byHand, 1);
  const isCut = (boxes) => boxes.some((box) => box.scrollWidth > box.clientWidth);
  assert(!(await page.$$eval("#toy-stages .scroller", isCut)));
});

test("the embedding table and the scores lead by hand to x and to the weights", async () => {
  const page = await open(lesson);
  const stage = (name) => numbersIn(page.locator(`#toy-stages .${name} td`));
  const [table, id] = [await stage("embed_tokens"), (await stage("ids")).at(-1)];
  assert.deepEqual((await stage("x")).slice(-4), table.slice(4 * id, 4 * id + 4));
  const powers = (await stage("scores")).slice(-3).map((score) => Math.exp(score / 2));
  assertClose(
    (await stage("weights")).slice(-3),
    powers.map((power) => power / sum(powers)),
    1.7,
  );
});

test("on a phone the sliders stay where they are, with a pixel or two for each value", async () => {
  const page = await open(lesson, PHONE);
  const top = () =>
    page.$eval("#dimension", (slider) => slider.getBoundingClientRect().top + scrollY);
  const before = await top();
  await page.fill("#dimension", "9");
  assert.equal(await top(), before);
  const pixels = await page.$$eval("[type=range]", (all) =>
    all.map(({ clientWidth, min, max, step }) => (clientWidth * (step || 1)) / (max - min)),
  );
  assert(Math.min(...pixels) > 2, `${pixels}`);
});

test("the lesson fits a phone in both languages", async () => {
  const page = await open(lesson, PHONE);
  await assertFitsWidth(page);
  await page.click("#language");
  assert.match(await page.innerText("#stages-a"), /Weights/);
  await assertFitsWidth(page);
});
