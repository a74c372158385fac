// Times a live page in Chromium: node live.js CHROMIUM PAGE.html TEXT.txt. Prints one line of JSON.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "../tests/browser/node_modules/playwright-core/index.mjs";

const [executablePath, file, text] = process.argv.slice(2);
const words = readFileSync(text, "utf8").trim().split(/\s+/);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();

/** The milliseconds until the text has been run and drawn, or with no text, since opening. */
const timeOf = (text) =>
  page.evaluate(async (text) => {
    const start = text ? performance.now() : 0;
    const box = document.querySelector(".typed");
    if (text) Object.assign(box, { value: text }).dispatchEvent(new Event("input"));
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - start;
  }, text);

await page.goto(pathToFileURL(file).href);
const times = { open: [await timeOf("")], sentence: [], keystroke: [], effects: [] };
for (let first = 0; first < 300; first += 20) {
  const sentence = words.slice(first, first + 20).join(" ");
  times.sentence.push(await timeOf(sentence));
  times.keystroke.push(await timeOf(`${sentence} و`));
}
for (let first = 0; first < 300; first += 20) {
  const start = performance.now();
  await timeOf(words.slice(first, first + 12).join(" "));
  await page.evaluate(() => {
    for (const [name, value] of Object.entries({ ".asked-word": "وهي", ".rival": "وهو" }))
      Object.assign(document.querySelector(name), { value }).dispatchEvent(new Event("input"));
  });
  await page.waitForFunction(() => document.querySelector(".why").ariaBusy === "false");
  times.effects.push(performance.now() - start);
}
await browser.close();
console.log(JSON.stringify(times));
