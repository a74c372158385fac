import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import {
  PHONE,
  STORIES,
  assertClose,
  assertFitsWidth,
  intibah,
  numbersIn,
  open,
  scratch,
  train,
} from "./harness.js";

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

const endless = (name) => [
  ...["train", `${STORIES}/bedtime.txt`, "-o", scratch(name)],
  ...["--layers", "1", "--width", "16", "--steps", "1000000", "--threads", "1"],
];

test("a run that was stopped says so, and shows how far it came", async () => {
  const training = spawn(resolve(process.env.INTIBAH), endless("stopped"), { stdio: "ignore" });
  while (training.exitCode === null && !existsSync(scratch("stopped/checkpoints/step-000001")))
    await setTimeout(20);
  training.kill("SIGINT");
  await once(training, "exit");
  const page = await open(scratch("stopped/report.html"), PHONE);
  await page.click("#language");
  assert.match(await page.innerText("#state"), /stopped and saved/);
  assert((await numbersIn(page.locator("#figures dd"))).slice(0, 3).every(Number.isFinite));
  await assertFitsWidth(page);
});

test("a run that failed gives its error, and no sample", async () => {
  assert.throws(() => intibah(...endless("failed"), "--learning-rate", "1e30"), /diverged/);
  const page = await open(scratch("failed/report.html"), PHONE);
  await page.click("#language");
  assert.match(await page.innerText("#state"), /failed/);
  assert.match(await page.innerText("#error"), /diverged/);
  assert(await page.isHidden("#samples"));
  await assertFitsWidth(page);
});
