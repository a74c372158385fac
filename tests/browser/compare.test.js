import assert from "node:assert/strict";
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
  assert.match(decodeURIComponent(await page.getAttribute("#figure", "src")), /رموز التدريب/);
  await page.click("#language");
  assert.deepEqual(await page.locator("#verdicts p").allTextContents(), compared.verdicts);
  assert(await page.$eval("#figure", (image) => image.naturalWidth > 0));
  await assertFitsWidth(page);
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
