import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  PHONE,
  assertClose,
  assertFitsWidth,
  intibah,
  numbersIn,
  open,
  scratch,
  train,
  write,
} from "./harness.js";

const name = `<img src=x onerror=alert(1)> & "]]>`;
const runs = [
  train(name, "--eval-every", "2"),
  train("second seed", "--eval-every", "2", "--seed", "2"),
  train("control", "--eval-every", "2", "--positions", "none"),
];
const compared = JSON.parse(intibah("compare", ...runs, "-o", scratch("compare.html"), "--json"));

test("the page has the program's numbers, the runs' names as text, and a figure", async () => {
  const page = await open(scratch("compare.html"), PHONE);
  assertClose(
    await numbersIn(page.locator("#runs td:nth-child(2)")),
    compared.runs.map((run) => run.bits_per_byte),
    4,
  );
  assert.deepEqual(await page.locator("#runs td:first-child").allTextContents(), runs);
  assert.deepEqual(await page.locator("#groups td:nth-child(2)").allTextContents(), ["2"]);
  assert.match(await page.textContent("#verdicts"), /لا تكفي بذرة واحدة/);
  assert.match(await page.textContent("#figure"), /رموز التدريب/);
  await page.click("#language");
  assert.deepEqual(await page.locator("#verdicts p").allTextContents(), compared.verdicts);
  await assertFitsWidth(page);
});

test("on a phone the figure's text keeps its size, and it follows the theme", async () => {
  const page = await open(scratch("compare.html"), PHONE);
  assert((await page.locator("#figure text").first().boundingBox()).height >= 12);
  for (let theme = 0; theme < 2; theme++) {
    const [ink, text, axis, ground] = await page.$eval("#figure", (figure) => [
      getComputedStyle(document.body).color,
      getComputedStyle(figure.querySelector("text")).fill,
      getComputedStyle(figure.querySelector('[stroke="#000"]')).stroke,
      getComputedStyle(figure.querySelector("rect")).fill,
    ]);
    assert.deepEqual([text, axis, ground], [ink, ink, "none"]);
    await page.click("#theme");
  }
});

test("three settings with one seed each get no winner, and no table of seeds", async () => {
  const three = [runs[0], runs[2], train("third", "--eval-every", "2", "--positions", "learned")];
  intibah("compare", ...three, "-o", scratch("three.html"));
  const page = await open(scratch("three.html"), PHONE);
  await page.click("#language");
  assert.match(await page.innerText("#verdicts"), /one seed cannot tell/);
  assert(await page.isHidden("#repeats"));
  const strokes = await page.$$eval("polyline", (all) =>
    all.map((one) => getComputedStyle(one).stroke),
  );
  assert.equal(new Set(strokes).size, 3);
  await assertFitsWidth(page);
});

test("a figure that is pasted into a right-to-left page keeps its own direction", async () => {
  intibah("compare", ...runs, "-o", scratch("pasted.svg"));
  const figures = [scratch("pasted.svg"), write("svg", [runs[0]], "نامت القطة")];
  const pasted = figures.map((file) => readFileSync(file, "utf8")).join("");
  writeFileSync(
    scratch("host.html"),
    `<!doctype html><meta charset="utf-8"><body dir="rtl">${pasted}`,
  );
  const page = await open(scratch("host.html"));
  const directions = await page.$$eval("svg", (all) =>
    all.map((one) => getComputedStyle(one).direction),
  );
  assert.deepEqual(directions, ["ltr", "ltr"]);
});

test("the figure has a curve a run, and draws a group's seeds alike", async () => {
  intibah("compare", ...runs, "-o", scratch("compare.svg"));
  const page = await open(scratch("compare.svg"));
  const curves = await page.$$eval("polyline", (lines) =>
    lines.map((line) => [line.points.length, line.getAttribute("stroke")]),
  );
  assert.deepEqual(
    curves.map(([points]) => points),
    [2, 2, 2],
  );
  assert.equal(curves[0][1], curves[1][1]);
  assert.notEqual(curves[0][1], curves[2][1]);
  assert((await page.locator("text").allTextContents()).includes("positions none"));
});

test("with --on, the figure has the table's scores, in order, and no curves", async () => {
  const svg = scratch("on.svg");
  const scored = JSON.parse(intibah("compare", ...runs, "--on", runs[0], "-o", svg, "--json"));
  const page = await open(svg);
  assert.equal(await page.locator("polyline").count(), 0);
  const places = await page.$$eval("circle", (rings) => rings.map((ring) => ring.cx.baseVal.value));
  const order = (values) => [...values.keys()].sort((a, b) => values[a] - values[b]);
  assert.deepEqual(order(places), order(scored.runs.map((run) => run.bits_per_byte)));
  const labels = await page.locator("text").allTextContents();
  assert(labels.includes(scored.groups[0].mean.toFixed(4)));
});
