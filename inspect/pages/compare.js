// Several runs side by side.
import { byId, html, pageData, say, startPage } from "./shell.js";

/** @type {{ figure: string, runs: string[][], groups: string[][], warnings: string[] }} */
const comparison = pageData();

// The other columns are settings, which keep the names of their flags.
const ARABIC_HEADINGS = new Map([
  ["run", "التدريب"],
  ["runs", "عدد التدريبات"],
  ["setting", "الإعداد"],
  ["parameters", "الأوزان"],
  ["seconds", "الثواني"],
  ["bits_per_byte", "بت لكل بايت"],
  ["mean", "المتوسط"],
  ["deviation", "الانحراف المعياري"],
]);

/** @param {"th" | "td"} tag @param {string[]} cells */
const tableRow = (tag, cells) =>
  html("tr", {}, ...cells.map((cell) => html(tag, {}, html("bdi", {}, cell))));

function render() {
  byId("figure").setAttribute("alt", say("منحنيات التحقق", "Validation curves"));
  for (const name of /** @type {const} */ (["groups", "runs"])) {
    const [header, ...rows] = comparison[name];
    const headings = header.map((cell) =>
      say(ARABIC_HEADINGS.get(cell) ?? cell, cell.replaceAll("_", " ")),
    );
    byId(name).replaceChildren(tableRow("th", headings), ...rows.map((row) => tableRow("td", row)));
  }
}

byId("figure").setAttribute("src", `data:image/svg+xml,${encodeURIComponent(comparison.figure)}`);
byId("warnings").append(...comparison.warnings.map((text) => html("p", {}, text)));
startPage(["مقارنة التدريبات", "Runs compared"], render);
