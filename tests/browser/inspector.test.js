import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  HOSTILE,
  assertClose,
  assertFitsWidth,
  cellsOf,
  intibah,
  numbersIn,
  open,
  parseNumber,
  queryOf,
  readMaps,
  scratch,
  sum,
  train,
  triangle,
  withVowels,
  write,
} from "./harness.js";

const TEXT = "دخلت القطة الحديقة، وسيكتبونها غدًا";
const run = train("full");

const inspect = (text, options) => open(write("html", [run], text), options);

/** Where `part` of the sentence is on the screen. */
const centreOf = (page, part) =>
  page.evaluate((part) => {
    const node = [...document.querySelector(".sentence").childNodes].find((child) =>
      child.data?.includes(part),
    );
    const range = new Range();
    range.setStart(node, node.data.indexOf(part));
    range.setEnd(node, node.data.indexOf(part) + part.length);
    const { x, y, width, height } = range.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }, part);

test("the pickers and the miniatures open each head's own weights", async () => {
  const { weights } = readMaps([run], TEXT);
  const page = await open(write("html", [run], TEXT, "--layer", "2", "--head", "1"));
  assertClose(await cellsOf(page), triangle(weights[2][1]), 2);
  await page.check("#layer-1");
  await page.check("#head-0");
  assertClose(await cellsOf(page), triangle(weights[1][0]), 2);
  await page.locator(".miniatures button").last().click();
  assertClose(await cellsOf(page), triangle(weights.at(-1).at(-1)), 2);
  assert(await page.isChecked(`#layer-${weights.length - 1}`));
});

test("token 0 is at the right of the heat map, and pointing gives the exact weight", async () => {
  const [[weights]] = readMaps([run], TEXT).weights;
  const page = await inspect(TEXT);
  const { width, height } = await page.locator(".plot").boundingBox();
  await page.hover(".plot", { position: { x: width - 5, y: height - 5 } });
  assertClose(await numbersIn(page.locator(".cell .number")), [weights.at(-1)[0]], 6);
  await page.hover(".plot", { position: { x: 5, y: 5 } });
  assert.match(await page.textContent(".cell"), /محجوب/);
});

test("words sum over the key's pieces and average over the query's", async () => {
  const { weights, words } = readMaps([run], TEXT);
  assert(words.some(([begin, end]) => end - begin > 1));
  const expected = words.map((query) => {
    const rows = weights[0][0].slice(...query);
    return words.map((key) => sum(rows.map((row) => sum(row.slice(...key)))) / rows.length);
  });
  const page = await inspect(TEXT);
  await page.check("#unit-words");
  assertClose(await cellsOf(page), triangle(expected), 2);
});

test("hiding the start token rescales the rest, and says so", async () => {
  const [[weights]] = readMaps([run], TEXT).weights;
  const expected = weights.slice(1).map(([first, ...rest]) => rest.map((w) => w / (1 - first)));
  const page = await inspect(TEXT);
  await page.press(".sentence", "Home");
  await page.check("#hide-first");
  assertClose(await cellsOf(page), triangle(expected), 2);
  assert(await page.isVisible(".hidden-note"));
  assertClose([parseFloat(await page.textContent(".hidden-share"))], [100 * weights[1][0]], 0);
});

for (const attention of ["full", "window", "linear"]) {
  test(`the steps arrive at the model's weights and output with ${attention} attention`, async () => {
    const window = attention === "window" ? ["--window", "3"] : [];
    const model =
      attention === "full" ? run : train(attention, "--attention", attention, ...window);
    const { weights, v } = readMaps([model], TEXT);
    const page = await open(write("html", [model], TEXT, "--layer", "1", "--head", "1"));
    await page.check("#view-steps");
    await page.press(".sentence", "ArrowRight");
    const row = weights[1][1].at(-2);
    assertClose(await numbersIn(page.locator("td.weights")), row, 4);
    assert.equal(await page.locator("tr.unseen").count(), row.filter((w) => w === 0).length);
    const output = v[1][1][0].map((_, at) => sum(row.map((w, key) => w * v[1][1][key][at])));
    assertClose((await page.textContent("dd.output")).split("  ").map(parseNumber), output, 4);
    await page.locator(".step-rows button").nth(2).click();
    assertClose((await page.textContent("dd.v")).split("  ").map(parseNumber), v[1][1][2], 4);
  });
}

test("an ablated head is named, and its output is zeros", async () => {
  const page = await open(write("html", [run], TEXT, "--ablate", "0.1"));
  await page.check("#view-steps");
  assert(await page.isHidden(".ablated-note"));
  assert.match(await page.textContent("dd.output"), /[1-9]/);
  await page.check("#head-1");
  assert(await page.isVisible(".ablated-note"));
  assert.doesNotMatch(await page.textContent("dd.output"), /[1-9]/);
});

test("the slider moves between checkpoints", async () => {
  const checkpoints = ["step-000002", "step-000004"].map((name) => join(run, "checkpoints", name));
  const [early, late] = checkpoints.map((model) => readMaps([model], TEXT).weights[0][0]);
  assert.notDeepEqual(early, late);
  const page = await open(write("html", checkpoints, TEXT));
  await page.check("#view-steps");
  assertClose(await numbersIn(page.locator("td.weights")), late.at(-1), 4);
  await page.fill("#snapshot", "0");
  assertClose(await numbersIn(page.locator("td.weights")), early.at(-1), 4);
  await page.press(".sentence", "ArrowRight");
  await page.reload();
  assert.equal(await page.textContent("#step"), "2");
  assertClose(await numbersIn(page.locator("td.weights")), early.at(-2), 4);
});

test("heads are ranked by the weight from the chosen query to the chosen key", async () => {
  const { weights } = readMaps([run], TEXT);
  const links = weights.flatMap((heads, layer) =>
    heads.map((rows, head) => [`${layer}.${head}`, rows.at(-1)[2]]),
  );
  const expected = links
    .sort((a, b) => b[1] - a[1])
    .slice(0, 6)
    .map(([name]) => name);
  const page = await inspect(TEXT);
  const ranked = () => page.locator(".ranking .chip > :first-child").allTextContents();
  await page.selectOption(".key-picker", "2");
  assert.deepEqual(await ranked(), expected);
  await page.locator(".ranking button").nth(1).click();
  assert.deepEqual(await ranked(), expected);
  assertClose(await numbersIn(page.locator(".cell .number")), [links[1][1]], 6);
});

test("generated tokens are in the sentence, underlined", async () => {
  const page = await open(write("html", [run], TEXT, "--generate", "3"));
  assert((await page.textContent(".sentence")).length > TEXT.length);
  assert((await page.locator(".highlights .generated").count()) >= 3);
  assert(await page.isVisible(".generated-note"));
});

test("the keyboard reaches the sentence, the predictions and the heat map", async () => {
  const { weights, predictions } = readMaps([run], TEXT);
  const page = await inspect(TEXT);
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await page.focus("#theme");
  await keys("Tab", "ArrowDown", "Tab", "Tab", "Tab", "Tab");
  await keys("Home", "ArrowLeft", "ArrowLeft");
  assert.equal(await queryOf(page), "القطة");
  const shown = await page.locator(".predictions .number").allTextContents();
  assertClose(
    shown.map(parseFloat),
    predictions[2].map(({ probability }) => 100 * probability),
    0,
  );
  await page.focus(".ranking li:last-child button");
  await keys("Tab", "ArrowDown");
  await keys(...weights[0][0].map(() => "ArrowRight"), "ArrowLeft");
  assertClose(await numbersIn(page.locator(".cell .number")), [weights[1][0][3][1]], 6);
});

for (const text of ["كَتَبَ الطَّالِبُ الدَّرْسَ", "اشتريت iPhone 15 عام ٢٠٢٤", "ڤيديو 😀 وسيكتبونها"]) {
  test(`"${text}" is one text run, in which a click finds each word`, async () => {
    const page = await open(write("html", [withVowels(run)], text));
    const runs = await page.$eval(".sentence", ({ childNodes }) =>
      [...childNodes].map((node) => node.data).filter(Boolean),
    );
    assert.deepEqual(runs, [` ${text.normalize("NFC")}`]);
    await page.check("#unit-words");
    for (const word of runs[0].trim().split(" ")) {
      await page.mouse.click(...(await centreOf(page, word)));
      assert.equal(await queryOf(page), word);
    }
  });
}

for (const text of [HOSTILE, "\u0670", "\n\n  أ\t\n", " "]) {
  test(`${JSON.stringify(text)} stays text, and every token can be chosen`, async () => {
    const { ids } = readMaps([withVowels(run)], text);
    const page = await open(write("html", [withVowels(run)], text));
    assert.equal(await page.textContent(".sentence"), text.replace(/[^\n]+/g, " $&"));
    await page.press(".sentence", "Home");
    for (let at = 0; at < ids.length; at++) {
      assert.match(await queryOf(page), /\S/);
      assert((await page.locator(".overlay .chosen").count()) > 0, `token ${at} has no place`);
      await page.keyboard.press("ArrowLeft");
    }
    await page.check("#view-steps");
    assert.equal(await page.locator(".step-rows tr").count(), ids.length);
    assert.equal(await page.locator("img").count(), 0);
  });
}

test("a full context at the small preset's shape is under 15 MB and can be read", async () => {
  const model = train("small", ..."--layers 6 --heads 4 --width 256 --context 256".split(" "));
  const file = write("html", [model], " القطة".repeat(255).trim());
  assert(statSync(file).size < 15e6);
  const page = await open(file);
  await page.check(".enlarge");
  assert.equal((await cellsOf(page)).length, 256);
  await page.check("#view-steps");
  assertClose([sum(await numbersIn(page.locator("td.weights")))], [1], 1);
});

test("the SVG figure holds the weights, with its labels as text inside the frame", async () => {
  const text = "اشتريت الحديقة <&>";
  const { weights } = readMaps([run], text);
  const page = await open(write("svg", [run], text, "--layer", "1", "--head", "0"));
  const cells = triangle(weights[1][0]);
  assertClose((await numbersIn(page.locator("g > rect + text"))).slice(0, cells.length), cells, 2);
  const labels = await page.locator(".query").allTextContents();
  assert.equal(
    labels.join("").replace(/[\u0640\u202b\u202c␣]/g, ""),
    "<s>" + text.replaceAll(" ", ""),
  );
  const frame = await page.locator("svg > rect").boundingBox();
  const firstCell = await page.locator("g > rect").first().boundingBox();
  for (const label of await page.locator("text").all()) {
    const { x, y, width } = await label.boundingBox();
    assert(x >= 0 && y >= 0 && x + width <= frame.width, await label.textContent());
    if ((await label.getAttribute("class")) === "query") assert(x > firstCell.x + firstCell.width);
  }
});

test("an encoder's maps from a file show every cell, with labels cut from the text", async () => {
  const text = "نامت القطة";
  const rows = [
    [0.1, 0.2, 0.3, 0.4],
    [0, 0, 0.5, 0.5],
    [0.7, 0.1, 0.1, 0.1],
    [0, 0, 0, 1],
  ];
  const offsets = [
    [0, 3],
    [3, 4],
    [5, 10],
    [0, 0],
  ];
  const maps = { text, offsets, pieces: ["ÙĨ", "Øª", "ĠØ§", HOSTILE], weights: [[rows]] };
  writeFileSync(scratch("theirs.json"), JSON.stringify(maps));
  intibah("attention", scratch("theirs.json"), "-o", scratch("theirs.html"));
  const page = await open(scratch("theirs.html"));
  assertClose(await cellsOf(page), rows.flat(), 2);
  assert.equal(await page.textContent(".sentence"), text);
  assert(await page.isHidden(".predicted"));
  await page.check("#unit-words");
  assert.deepEqual(await page.locator(".rows .token").allTextContents(), [
    "نامت",
    "القطة",
    HOSTILE,
  ]);
  assertClose((await cellsOf(page)).slice(0, 3), [0.15, 0.4, 0.45], 2);
  await assertFitsWidth(page);
});
