// Several runs side by side.
import { byId, html, pageData, say, startPage } from "./shell.js";

/** @typedef {{english: string, arabic: string}} Bilingual */

/** @type {{
 *   figure: Bilingual, has_curves: boolean, runs: string[][], groups: string[][],
 *   verdicts: Bilingual[], warnings: Bilingual[], planned: string[]
 * }} */
const comparison = pageData();

// The other columns are texts and settings, which keep the names that the user typed.
const ARABIC_HEADINGS = new Map([
  ["run", "التدريب"],
  ["runs", "عدد التدريبات"],
  ["setting", "الإعداد"],
  ["parameters", "الأوزان"],
  ["seconds", "الثواني"],
  ["bits_per_byte", "بت لكل بايت"],
  ["grammar", "القواعد (%)"],
  ["deviation", "الانحراف المعياري"],
]);

/** @param {"th" | "td"} tag @param {string[]} cells */
const tableRow = (tag, cells) =>
  html("tr", {}, ...cells.map((cell) => html(tag, {}, html("bdi", {}, cell))));

/** @param {Bilingual} text */
const inLanguage = ({ arabic, english }) => say(arabic, english);

function render() {
  const figure = new DOMParser().parseFromString(inLanguage(comparison.figure), "image/svg+xml");
  byId("figure").replaceChildren(figure.documentElement);
  for (const name of /** @type {const} */ (["warnings", "verdicts"]))
    byId(name).replaceChildren(...comparison[name].map((text) => html("p", {}, inLanguage(text))));
  byId("figure").ariaLabel = say("رسم النتائج", "A figure of the results");
  for (const name of /** @type {const} */ (["groups", "runs"])) {
    const [header, ...rows] = comparison[name];
    const headings = header.map((cell) =>
      say(ARABIC_HEADINGS.get(cell) ?? cell, cell === "bits_per_byte" ? "bits per byte" : cell),
    );
    byId(name).replaceChildren(tableRow("th", headings), ...rows.map((row) => tableRow("td", row)));
  }
}

byId("planned-note").hidden = comparison.planned.length === 0;
byId("planned").textContent = comparison.planned.join(", ");
byId("curves-note").hidden = !comparison.has_curves;
byId("repeats").hidden = comparison.groups.length === 1;
startPage(["مقارنة التدريبات", "Runs compared"], render);
