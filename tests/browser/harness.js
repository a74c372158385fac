// Runs the real program, and opens what it writes in a real browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

assert(process.env.INTIBAH, "set INTIBAH to the path of the program");

/** @param {string[]} names */
function onPath(...names) {
  const folders = process.env.PATH.split(delimiter);
  const found = names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  assert(found, `install ${names[0]} and put it on PATH`);
  return found;
}

// Firefox is driven through WebDriver BiDi. Playwright 1.66 sends a command that ESR 153 lacks.
const IN_FIREFOX = process.env.PAGES_BROWSER === "firefox";
const browser = await (IN_FIREFOX
  ? firefox.launch({ channel: "moz-firefox", executablePath: onPath("firefox-esr", "firefox") })
  : chromium.launch({ executablePath: onPath("chromium") }));
const folder = mkdtempSync(join(tmpdir(), "صفحات الانتباه-"));
const faults = [];

// Every test also promises this: no console error, no dialog, and no request but the page itself.
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  assert.deepEqual(faults.splice(0), []);
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export const PHONE = { viewport: { width: 320, height: 640 } };
export const STORIES = resolve(import.meta.dirname, "../../data/stories");
export const HOSTILE = `</script><!-- <img src=x onerror=alert(1)> & "]]>`;

export const scratch = (name) => join(folder, name);

export const intibah = (...args) =>
  execFileSync(resolve(process.env.INTIBAH), args, {
    encoding: "utf8",
    stdio: "pipe",
    timeout: 300_000,
    // Two files of tests run at once, so an idle thread must give up its core.
    env: { ...process.env, CUDA_VISIBLE_DEVICES: "", OMP_WAIT_POLICY: "passive" },
  });

/** Four steps on the stories, with a checkpoint after two. Returns the run's folder. */
export function train(name, ...flags) {
  const schedule = ["--steps", "4", "--checkpoint-every", "2", "--batch-size", "2"];
  intibah("train", STORIES, "-o", scratch(name), "--preset", "tiny", ...schedule, ...flags);
  return scratch(name);
}

export function write(extension, models, text, ...flags) {
  intibah("attention", ...models, "--text", text, "-o", scratch(`maps.${extension}`), ...flags);
  return scratch(`maps.${extension}`);
}
export const readMaps = (...args) => JSON.parse(readFileSync(write("json", ...args), "utf8"));

export const sum = (values) => values.reduce((a, b) => a + b, 0);
export const triangle = (rows) => rows.flatMap((row, query) => row.slice(0, query + 1));
export const cellsOf = (page) => numbersIn(page.locator(".values span"));
export const queryOf = (page) => page.locator(".query").first().textContent();

export async function open(file, options = {}) {
  const page = await browser.newPage(options);
  const url = pathToFileURL(file).href;
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  await page.goto(url);
  return page;
}

/** Opens a link to the same page in the same tab. */
export const follow = (page, url) =>
  Promise.all([page.waitForEvent("load"), page.evaluate((url) => location.assign(url), url)]);

export const parseNumber = (text) => Number(text.replace("−", "-").replace("∞", "Infinity"));

export const numbersIn = async (locator) => (await locator.allTextContents()).map(parseNumber);

/** Equal to within the last of `digits` printed places. */
export function assertClose(actual, expected, digits) {
  assert.equal(actual.length, expected.length);
  expected.forEach((value, at) => {
    const close = actual[at] === value || Math.abs(actual[at] - value) <= 0.6 * 10 ** -digits;
    assert(close, `entry ${at} is ${actual[at]}, not ${value}`);
  });
}

export async function assertFitsWidth(page) {
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert(overflow <= 0, `the page is ${overflow} px too wide`);
}
