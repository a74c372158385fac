// Opens what the program writes in a real browser.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export * from "./program.js";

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
const faults = [];

// Every test also promises this: no console error, no dialog, and no request but the page itself.
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  assert.deepEqual(faults.splice(0), []);
});
after(async () => {
  await browser.close();
});

/** Saves the page as a PDF on A4. Playwright's inches reach Firefox as centimetres. */
export function print(page, path) {
  const unit = IN_FIREFOX ? "in" : "cm";
  const margin = Object.fromEntries(
    ["top", "right", "bottom", "left"].map((side) => [side, `1.3${unit}`]),
  );
  return page.pdf({ path, width: `21${unit}`, height: `29.7${unit}`, margin });
}

export const PHONE = { viewport: { width: 320, height: 640 } };
export const HOSTILE = `</script><!-- <img src=x onerror=alert(1)> & "]]>`;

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

export async function assertFitsWidth(page) {
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert(overflow <= 0, `the page is ${overflow} px too wide`);
}
