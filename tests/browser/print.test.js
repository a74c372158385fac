// What the inspector puts on paper, read from the pixels of a real PDF.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { intibah, open, print, scratch } from "./harness.js";

/** Each patch of a colour on one sheet, a PPM file, with whether there is ink within its bounds. */
function patchesOn(file, heat) {
  const bytes = readFileSync(file);
  const [header, ...sides] = /^P6\s(\d+) (\d+)\s255\s/.exec(bytes.toString("latin1", 0, 30));
  const [width, height] = sides.map(Number);
  const pixels = bytes.subarray(header.length);
  const isNear = (at, colour, gap) =>
    colour.every((value, part) => Math.abs(pixels[3 * at + part] - value) < gap);
  const seen = new Uint8Array(width * height);
  const patches = [];
  for (let start = 0; start < seen.length; start++) {
    const patch = [];
    for (const waiting = [start]; waiting.length > 0;) {
      const at = waiting.pop();
      if (seen[at] !== 0 || !isNear(at, heat, 8)) continue;
      seen[at] = 1;
      patch.push(at);
      waiting.push(at - 1, at + 1, at - width, at + width);
    }
    if (patch.length < 200) continue;
    const xs = patch.map((at) => at % width);
    const [left, right] = [Math.min(...xs), Math.max(...xs)];
    const [top, bottom] = [Math.min(...patch), Math.max(...patch)].map((at) =>
      Math.floor(at / width),
    );
    let ink = 0;
    for (let y = top; y <= bottom; y++)
      for (let x = left; x <= right; x++) if (isNear(y * width + x, [32, 40, 43], 90)) ink++;
    patches.push({ width: right - left + 1, height: bottom - top + 1, ink });
  }
  return patches;
}

/** Prints, from a wide window, the map that `weight` gives to so many words. Returns each sheet's patches. */
async function printed(name, count, heat, weight) {
  const places = [...Array(count).keys()];
  const weights = [[places.map((query) => places.map((key) => weight(query, key)))]];
  writeFileSync(
    scratch(`${name}.json`),
    JSON.stringify({ pieces: places.map(() => "▁الكلمات"), weights }),
  );
  intibah("attention", scratch(`${name}.json`), "-o", scratch(`${name}.html`));
  const page = await open(scratch(`${name}.html`), { viewport: { width: 1400, height: 900 } });
  await print(page, scratch(`${name}.pdf`));
  execFileSync("pdftoppm", ["-r", "96", scratch(`${name}.pdf`), scratch(`${name}-sheet`)]);
  const sheets = readdirSync(scratch("")).filter((file) => file.startsWith(`${name}-sheet`));
  return sheets.sort().map((file) => patchesOn(scratch(file), heat));
}

test("paper has every column of the heat map", async () => {
  const patches = (
    await printed("diagonal", 12, [234, 112, 23], (query, key) => Number(query === key))
  ).flat();
  const cells = patches.filter(({ width, height }) => width > 30 && Math.abs(width - height) < 3);
  assert.equal(cells.length, 12);
});

test("each highlight lies on its word, in a text of several sheets", async () => {
  const count = 160;
  // These weights are too weak for arcs, which would cut the patches up. The strongest is the query's own.
  const weight = (query, key) =>
    query === count - 1 && key % 2 ? 0.038 + 0.001 * (key === query) : 0;
  const sheets = await printed("long", count, [251, 225, 204], weight);
  const words = sheets.map((patches) =>
    patches.filter(({ width, height }) => width > 50 && height > 30),
  );
  assert(words[1].length > 0, "the text must cross a page break");
  assert.equal(words.flat().length, count / 2);
  const inks = words.flat().map(({ ink }) => ink);
  assert(
    Math.min(...inks) > 0.6 * Math.max(...inks),
    `from ${Math.min(...inks)} to ${Math.max(...inks)}`,
  );
});
