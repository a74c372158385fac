// How the inspector looks and handles: on a phone, on paper, with long and with vocalised text.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  PHONE,
  assertClose,
  assertFitsWidth,
  open,
  queryOf,
  train,
  withVowels,
  write,
} from "./harness.js";

// Nearly every letter is a piece.
const run = train("letters", "--vocab-size", "330", "--heads", "8");
const inspect = (text, options) => open(write("html", [run], text), options);
const LONG = "دخلت القطة الحديقة ثم نامت ".repeat(4);

/** A selector that has gone stale must fail, or a loop over its matches would test nothing. */
async function countOf(page, selector) {
  const count = await page.locator(selector).count();
  assert(count > 0, `nothing matches ${selector}`);
  return count;
}

async function boxesOf(page, selector) {
  await countOf(page, selector);
  return page.$$eval(selector, (all) => all.map((one) => one.getBoundingClientRect().toJSON()));
}

async function assertOnScreen(page, selector) {
  const [{ top, bottom }] = await boxesOf(page, selector);
  assert(top >= 0 && bottom <= page.viewportSize().height + 1, `${selector} is off the screen`);
}

test("every piece inside لا and الله has a box of its own that a click finds", async () => {
  const page = await inspect("قرأ الإعلان لآخر والله لا");
  const count = await countOf(page, ".rows div");
  await page.press(".sentence", "Home");
  for (let at = 0; at < count; at++) {
    const label = await queryOf(page);
    const [box] = await boxesOf(page, ".overlay .chosen");
    assert(box.width > 8, `${label} is ${box.width} px wide`);
    await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
    assert.equal(await queryOf(page), label);
    await page.keyboard.press("ArrowLeft");
  }
});

test("the strongest key has its number in vocalised text, whichever token asks", async () => {
  const page = await open(write("html", [withVowels(run)], "كَتَبَ الدَّرْسَ"));
  await page.check("#hide-first");
  for (let at = await countOf(page, ".rows div"); at > 0; at--) {
    const strongest = await page.locator(".strongest .number").first().textContent();
    assert((await page.locator(".overlay text").allTextContents()).includes(strongest));
    await page.press(".sentence", "ArrowRight");
  }
});

test("an arc joins words on different lines", async () => {
  const page = await inspect("نام\nقام");
  await page.check("#unit-words");
  const [[query], arcs] = [await boxesOf(page, ".overlay .chosen"), await boxesOf(page, ".arc")];
  assert(arcs.some(({ top }) => top < query.top - query.height / 2));
  assert.equal(arcs.length, 3);
});

test("masked text and masked steps have a contrast of 4.5 to 1 in both themes", async () => {
  const page = await inspect("دخلت القطة");
  await page.check("#view-steps");
  await page.press(".sentence", "Home");
  const style = (selector, name) =>
    page.$eval(
      selector,
      (node, name) =>
        getComputedStyle(node)
          .getPropertyValue(name)
          .match(/[\d.]+/g)
          .map(Number),
      name,
    );
  const luminance = (colour) =>
    [0.2126, 0.7152, 0.0722]
      .map((share, at) => share * ((colour[at] / 255 + 0.055) / 1.055) ** 2.4)
      .reduce((a, b) => a + b, 0.05);
  for (let theme = 0; theme < 2; theme++) {
    const [card, [veil]] = [
      await style("section", "background-color"),
      await style(".veil", "opacity"),
    ];
    const veiled = (await style(".sentence", "color")).map(
      (ink, at) => ink + veil * (card[at] - ink),
    );
    for (const colour of [veiled, await style(".unseen .scores", "color")])
      assert(Math.abs(Math.log(luminance(colour) / luminance(card))) > Math.log(4.5));
    await page.click("#theme");
  }
});

test("with a long text the readouts stay in sight, and one Tab passes the steps", async () => {
  const page = await inspect(LONG, { viewport: { width: 1100, height: 600 } });
  await assertOnScreen(page, ".strongest");
  await page.focus(".plot");
  for (const key of ["Home", "End"]) {
    await page.press(".sentence", key);
    await page.press(".plot", "ArrowLeft");
    await assertOnScreen(page, ".cell");
  }
  await page.check("#view-steps");
  await page.locator(".step-rows button").first().click();
  await page.keyboard.press("ArrowDown");
  assert.equal(await page.locator(".listings dt .number").nth(1).textContent(), "k[1]");
  await page.keyboard.press("Tab");
  assert.equal(await page.evaluate(() => document.activeElement.localName), "summary");
});

test("four short lines are all in sight", async () => {
  const page = await inspect("نام\nقام\nعاد\nسار");
  assert(await page.$eval(".sentence-scroller", (box) => box.scrollHeight <= box.clientHeight + 1));
});

test("the steps keep the query's row and the weights in sight, and paper gets every row", async () => {
  const page = await inspect(LONG, PHONE);
  await page.check("#view-steps");
  const [frame] = await boxesOf(page, ".step-scroller");
  for (const box of await boxesOf(page, ":is(.own, .strongest-key) .weights"))
    assert(box.bottom <= frame.bottom + 1 && box.left >= frame.left - 1);
  await page.locator(".step-scroller").scrollIntoViewIfNeeded();
  await assertOnScreen(page, "#heads");
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  assert(await page.$eval(".step-scroller", (box) => box.scrollHeight <= box.clientHeight + 1));
});

test("the controls of a live page do not move it when they take the focus", async () => {
  const page = await open(write("html", [run], "دخلت القطة", "--live"));
  await page.waitForSelector(".why[aria-busy=false]");
  await page.evaluate(() => scrollTo(0, document.querySelector("#texts").offsetTop + 100));
  const before = await page.evaluate(() => scrollY);
  for (const id of ["#head-1", "#switch-off"]) await page.focus(id);
  assert.equal(await page.evaluate(() => scrollY), before);
});

test("the row of words keeps the order of Latin words, and of a number's parts", async () => {
  const page = await open(write("html", [run], "اشترى iPhone 15 Pro بنحو 3,500.75 ثم", "--live"));
  const lefts = (await boxesOf(page, ".picks button")).map(({ left }) => left);
  const labels = await page.locator(".picks .token").allTextContents();
  const fromLeft = [...labels.keys()].sort((a, b) => lefts[a] - lefts[b]).map((at) => labels[at]);
  assert.equal(fromLeft.join(" "), "… ثم 3 , 500 . 75 بنحو iPhone 15 Pro اشترى");
});

test("the ranking's key stays with another head or query, and a repeated one has its number", async () => {
  const page = await inspect("نام ثم نام ثم قام");
  await page.check("#unit-words");
  const options = await page.locator(".key-picker option").allTextContents();
  assert.equal(new Set(options).size, options.length);
  await page.selectOption(".key-picker", { index: 2 });
  const key = await page.inputValue(".key-picker");
  await page.press(".sentence", "ArrowRight");
  for (const id of ["#head-3", "#layer-1", "#head-5"]) {
    await page.check(id);
    assert.equal(await page.inputValue(".key-picker"), key);
  }
});

test("a row's label keeps its joins, as its column's does", async () => {
  const page = await inspect("وسيكتبونها");
  const widths = (side) =>
    page.$$eval(`.${side} .token`, (all) =>
      all.map((label) => {
        label.style.transform = "none";
        const range = new Range();
        range.selectNodeContents(label);
        return range.getBoundingClientRect().width;
      }),
    );
  assertClose((await widths("rows")).slice(0, -1), (await widths("columns")).slice(0, -1), 0);
});

test("choices survive a reload, and Reset undoes all but the language", async () => {
  const page = await inspect("دخلت القطة", { colorScheme: "dark" });
  const chosen = () => page.$$eval("input:checked", (all) => all.map(({ id }) => id));
  const style = (selector, name) =>
    page.$eval(selector, (node, name) => getComputedStyle(node)[name], name);
  const first = await chosen();
  assert.equal(await style("body", "direction"), "rtl");
  // Firefox cannot be told to prefer the dark theme.
  const dark = await page.evaluate(() => matchMedia("(prefers-color-scheme: dark)").matches);
  assert.equal(await style("body", "colorScheme"), dark ? "dark" : "light");
  await page.click("#theme");
  assert.equal(await style("body", "colorScheme"), dark ? "light" : "dark");
  const choices = ["layer-2", "head-1", "unit-words", "hide-first", "view-steps"];
  for (const id of choices) await page.check(`#${id}`);
  await page.click("#language");
  await page.reload();
  assert.deepEqual(await chosen(), choices);
  assert.equal(await style("body", "colorScheme"), dark ? "light" : "dark");
  assert(await page.isVisible(".pieces-note"), "it says why steps and words differ");

  await Promise.all([page.waitForEvent("load"), page.click("#reset")]);
  assert.deepEqual(await chosen(), first);
  assert.doesNotMatch(await page.innerText("#controls"), /\p{Script=Arabic}/u);
  assert.equal(await style("body", "direction"), "ltr");
  assert.equal(await style(".sentence", "direction"), "rtl");
});

test("a phone shows every view of two typed sentences without scrolling sideways", async () => {
  const page = await open(write("html", [run], "وسيكتبونها غدًا في الحديقة", "--live"), PHONE);
  const controls = "#second #switch-off #unit-words .enlarge #language #view-steps summary";
  for (const control of controls.split(" ")) {
    await assertFitsWidth(page);
    await page.locator(control).first().click();
  }
  await assertFitsWidth(page);
});
