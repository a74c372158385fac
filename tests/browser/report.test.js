import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, assertClose, assertFitsWidth, numbersIn, open, train } from "./harness.js";

const run = train("run", "--eval-every", "2");
const read = (name) => readFileSync(join(run, name), "utf8");
const metrics = read("metrics.jsonl")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const valuesOf = (field) =>
  metrics.map((line) => line[field]).filter((value) => value !== undefined);

test("the curves have a point for each measurement, higher where the value is", async () => {
  const page = await open(join(run, "report.html"));
  for (const [selector, field] of [
    ["#loss .training", "loss"],
    ["#loss .validation", "val_loss"],
    ["#bits .validation", "val_bits_per_byte"],
  ]) {
    const values = valuesOf(field);
    const depths = await page.$$eval(`${selector} circle`, (dots) =>
      dots.map((dot) => dot.cy.baseVal.value),
    );
    assert.equal(depths.length, values.length);
    assert.equal(depths.indexOf(Math.min(...depths)), values.indexOf(Math.max(...values)));
  }
  assertClose(
    (await numbersIn(page.locator("#figures dd"))).slice(0, 4),
    [
      JSON.parse(read("summary.json")).val_bits_per_byte,
      metrics.at(-1).loss,
      metrics.at(-1).val_loss,
      4,
    ],
    3,
  );
});

test("the report shows the settings and samples, and fits a phone", async () => {
  const page = await open(join(run, "report.html"), PHONE);
  assert.equal(await page.textContent("#config"), read("config.toml"));
  assert.match(await page.innerText("blockquote"), /\p{Script=Arabic}/u);
  await assertFitsWidth(page);
  await page.click("#language");
  assert.equal(await page.title(), "Training report");
  await assertFitsWidth(page);
});
