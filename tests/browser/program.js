// Runs the real program.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";

assert(process.env.INTIBAH, "set INTIBAH to the path of the program");

const folder = mkdtempSync(join(tmpdir(), "صفحات الانتباه-"));
after(() => rmSync(folder, { recursive: true }));

export const STORIES = resolve(import.meta.dirname, "../../data/stories");

export const scratch = (name) => join(folder, name);

export const intibah = (...args) =>
  execFileSync(resolve(process.env.INTIBAH), args, {
    encoding: "utf8",
    stdio: "pipe",
    timeout: 300_000,
    // Two files of tests run at once, so an idle thread must give up its core.
    env: { ...process.env, CUDA_VISIBLE_DEVICES: "", OMP_WAIT_POLICY: "passive" },
  });

/** Runs `train`, unless PAGES_MODELS has the result of the same call. Returns the run's folder. */
export function trainOnce(name, ...args) {
  const call = [name, ...args].join("\n").replaceAll(folder, "");
  const store = process.env.PAGES_MODELS ?? scratch("models");
  const kept = join(store, createHash("sha256").update(call).digest("hex"));
  if (!existsSync(kept)) {
    // Another file of tests may be training the same model, and then the first to finish stays.
    const own = `${kept}-${process.pid}`;
    intibah("train", ...args, "-o", own);
    if (!existsSync(kept)) renameSync(own, kept);
  }
  cpSync(kept, scratch(name), { recursive: true });
  return scratch(name);
}

/** Four steps on the stories, with a checkpoint after two. */
export function train(name, ...flags) {
  const schedule = ["--steps", "4", "--checkpoint-every", "2", "--batch-size", "2"];
  return trainOnce(name, STORIES, "--preset", "tiny", ...schedule, ...flags);
}

/** The same model, after a step on vocalised text. It then reads diacritics as they are typed. */
export const withVowels = (run) =>
  trainOnce("vocalised", `${STORIES}/vocalised.txt`, "--init", run, "--steps", "1");

export function write(extension, models, text, ...flags) {
  intibah("attention", ...models, "--text", text, "-o", scratch(`maps.${extension}`), ...flags);
  return scratch(`maps.${extension}`);
}
export const readMaps = (...args) => JSON.parse(readFileSync(write("json", ...args), "utf8"));

export const sum = (values) => values.reduce((a, b) => a + b, 0);
export const triangle = (rows) => rows.flatMap((row, query) => row.slice(0, query + 1));

/** Equal to within the last of `digits` printed places. */
export function assertClose(actual, expected, digits) {
  assert.equal(actual.length, expected.length);
  expected.forEach((value, at) => {
    const close = actual[at] === value || Math.abs(actual[at] - value) <= 0.6 * 10 ** -digits;
    assert(close, `entry ${at} is ${actual[at]}, not ${value}`);
  });
}
