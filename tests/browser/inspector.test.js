import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  HOSTILE,
  PHONE,
  assertClose,
  assertFitsWidth,
  intibah,
  numbersIn,
  open,
  parseNumber,
  scratch,
  train,
} from "./harness.js";

const TEXT = "دخلت القطة الحديقة، وسيكتبونها غدًا";
const run = train("full");

function write(extension, models, text, ...flags) {
  intibah("attention", ...models, "--text", text, "-o", scratch(`maps.${extension}`), ...flags);
  return scratch(`maps.${extension}`);
}
const readMaps = (...args) => JSON.parse(readFileSync(write("json", ...args), "utf8"));
const inspect = (text, options) => open(write("html", [run], text), options);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const triangle = (rows) => rows.flatMap((row, query) => row.slice(0, query + 1));
const cellsOf = (page) => numbersIn(page.locator("#values span"));
const queryOf = (page) => page.locator(".query").first().textContent();

/** Where `part` of the sentence is on the screen. */
const centreOf = (page, part) =>
  page.evaluate((part) => {
    const node = [...document.getElementById("sentence").childNodes].find((child) =>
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
  await page.locator("#miniatures button").last().click();
  assertClose(await cellsOf(page), triangle(weights.at(-1).at(-1)), 2);
  assert(await page.isChecked(`#layer-${weights.length - 1}`));
});

test("token 0 is at the right of the heat map, and pointing gives the exact weight", async () => {
  const [[weights]] = readMaps([run], TEXT).weights;
  const page = await inspect(TEXT);
  const { width, height } = await page.locator("#plot").boundingBox();
  await page.hover("#plot", { position: { x: width - 5, y: height - 5 } });
  assertClose(await numbersIn(page.locator("#cell .number")), [weights.at(-1)[0]], 6);
  await page.hover("#plot", { position: { x: 5, y: 5 } });
  assert.match(await page.textContent("#cell"), /محجوب/);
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
  await page.press("#sentence", "Home");
  await page.check("#hide-first");
  assertClose(await cellsOf(page), triangle(expected), 2);
  assert(await page.isVisible("#hidden-note"));
  assert.equal(await page.textContent("#hidden-share"), `${Math.round(100 * weights[1][0])}%`);
});

for (const attention of ["full", "window", "linear"]) {
  test(`the steps arrive at the model's weights and output with ${attention} attention`, async () => {
    const window = attention === "window" ? ["--window", "3"] : [];
    const model =
      attention === "full" ? run : train(attention, "--attention", attention, ...window);
    const { weights, v } = readMaps([model], TEXT);
    const page = await open(write("html", [model], TEXT, "--layer", "1", "--head", "1"));
    await page.check("#view-steps");
    await page.press("#sentence", "ArrowRight");
    const row = weights[1][1].at(-2);
    assertClose(await numbersIn(page.locator("td.weights")), row, 4);
    assert.equal(await page.locator("tr.unseen").count(), row.filter((w) => w === 0).length);
    const output = v[1][1][0].map((_, at) => sum(row.map((w, key) => w * v[1][1][key][at])));
    assertClose((await page.textContent("dd.output")).split("  ").map(parseNumber), output, 4);
    await page.locator("#step-rows button").nth(2).click();
    assertClose((await page.textContent("dd.v")).split("  ").map(parseNumber), v[1][1][2], 4);
  });
}

test("an ablated head is named, and its output is zeros", async () => {
  const page = await open(write("html", [run], TEXT, "--ablate", "0.1"));
  await page.check("#view-steps");
  assert(await page.isHidden("#ablated-note"));
  assert.match(await page.textContent("dd.output"), /[1-9]/);
  await page.check("#head-1");
  assert(await page.isVisible("#ablated-note"));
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
  assert.equal(await page.textContent("#step"), "2");
});

test("generated tokens are in the sentence, underlined", async () => {
  const page = await open(write("html", [run], TEXT, "--generate", "3"));
  assert((await page.textContent("#sentence")).length > TEXT.length);
  assert((await page.locator("#highlights .generated").count()) >= 3);
  assert(await page.isVisible("#generated-note"));
});

test("the keyboard reaches the sentence, the predictions and the heat map", async () => {
  const { weights, predictions } = readMaps([run], TEXT);
  const page = await inspect(TEXT);
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await keys("Tab", "Tab", "Tab", "ArrowDown", "Tab", "Tab", "Tab", "Tab");
  await keys("Home", "ArrowLeft", "ArrowLeft");
  assert.equal(await queryOf(page), "القطة");
  const shown = await page.locator("#predictions .number").allTextContents();
  assertClose(
    shown.map(parseFloat),
    predictions[2].map(({ probability }) => 100 * probability),
    0,
  );
  await keys("Tab", ...weights.flat().map(() => "Tab"), "Tab", "ArrowDown");
  await keys(...weights[0][0].map(() => "ArrowRight"), "ArrowLeft");
  assertClose(await numbersIn(page.locator("#cell .number")), [weights[1][0][3][1]], 6);
});

for (const text of ["كَتَبَ الطَّالِبُ الدَّرْسَ", "اشتريت iPhone 15 عام ٢٠٢٤", "ڤيديو 😀 وسيكتبونها"]) {
  test(`"${text}" is one text run, in which a click finds each word`, async () => {
    const page = await inspect(text);
    const runs = await page.$eval("#sentence", ({ childNodes }) =>
      [...childNodes].map((node) => node.data).filter(Boolean),
    );
    assert.deepEqual(runs, [text.normalize("NFC")]);
    await page.check("#unit-words");
    for (const word of runs[0].split(" ")) {
      await page.mouse.click(...(await centreOf(page, word)));
      assert.equal(await queryOf(page), word);
    }
  });
}

test("a letter and its mark, as two pieces, have no number under them until they are one word", async () => {
  const page = await inspect("ڤٰ");
  await page.check("#hide-first");
  assert.deepEqual(await page.locator("#highlights text").allTextContents(), []);
  await page.check("#unit-words");
  assert.deepEqual(await page.locator("#highlights text").allTextContents(), ["100%"]);
});

for (const text of [HOSTILE, "\u0670", "\n\n  أ\t\n", " "]) {
  test(`${JSON.stringify(text)} stays text, and every token can be chosen`, async () => {
    const { ids } = readMaps([run], text);
    const page = await inspect(text);
    assert.equal(await page.textContent("#sentence"), text);
    await page.press("#sentence", "Home");
    for (let at = 0; at < ids.length; at++) {
      assert.match(await queryOf(page), /\S/);
      assert((await page.locator("#highlights .chosen").count()) > 0, `token ${at} has no place`);
      await page.keyboard.press("ArrowLeft");
    }
    await page.check("#view-steps");
    assert.equal(await page.locator("#step-rows tr").count(), ids.length);
    assert.equal(await page.locator("img").count(), 0);
  });
}

test("language and theme switch, and the sentence stays right to left", async () => {
  const page = await inspect(TEXT, { colorScheme: "dark" });
  const style = (selector, name) =>
    page.$eval(selector, (node, name) => getComputedStyle(node)[name], name);
  assert.equal(await style("body", "direction"), "rtl");
  assert.equal(await style("body", "colorScheme"), "dark");
  await page.click("#theme");
  assert.equal(await style("body", "colorScheme"), "light");
  await page.click("#language");
  await page.reload();
  assert.doesNotMatch(await page.innerText("#controls"), /\p{Script=Arabic}/u);
  assert.equal(await style("body", "direction"), "ltr");
  assert.equal(await style("#sentence", "direction"), "rtl");
});

test("a phone shows every view without scrolling sideways", async () => {
  const page = await inspect(TEXT, PHONE);
  await page.touchscreen.tap(...(await centreOf(page, "القطة")));
  assert.equal(await queryOf(page), "القطة");
  for (const control of ["#enlarge", "#view-steps", "#language"]) {
    await assertFitsWidth(page);
    await page.tap(control);
  }
  await assertFitsWidth(page);
});

test("a full context at the small preset's shape is under 15 MB and can be read", async () => {
  const model = train("small", ..."--layers 6 --heads 4 --width 256 --context 256".split(" "));
  const file = write("html", [model], " القطة".repeat(255));
  assert(statSync(file).size < 15e6);
  const page = await open(file);
  await page.check("#enlarge");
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
  assert.equal(labels.join("").replace(/[\u200d␣]/g, ""), "<s>" + text.replaceAll(" ", ""));
  const frame = await page.locator("svg > rect").boundingBox();
  const firstCell = await page.locator("g > rect").first().boundingBox();
  for (const label of await page.locator("text").all()) {
    const { x, y, width } = await label.boundingBox();
    assert(x >= 0 && y >= 0 && x + width <= frame.width, await label.textContent());
    if ((await label.getAttribute("class")) === "query") assert(x > firstCell.x + firstCell.width);
  }
});
