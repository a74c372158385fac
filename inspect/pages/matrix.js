// A matrix of the lesson, as a table with a caption and labelled rows and columns.
import { fixed, heat, html } from "./shell.js";

/**
 * @typedef {number[][]} Matrix
 * @typedef {object} Look
 * @property {string[]} rows
 * @property {string[]} [columns] By default they are numbered.
 * @property {string} [note]
 * @property {number} [digits]
 * @property {boolean} [shares] The numbers are from 0 to 1, and are coloured.
 */

/** @param {string} name Its class. @param {string} caption @param {Matrix} matrix @param {Look} look */
export function figure(name, caption, matrix, { rows, columns, note = "", digits = 4, shares }) {
  const headings = columns ?? matrix[0].map((_, at) => String(at + 1));
  /** @param {number} value */
  const cell = (value) =>
    html("td", shares ? { style: `background: ${heat(value)}` } : {}, fixed(value, digits));
  return html(
    "figure",
    { style: `--columns: ${headings.length * (digits + 3)}` },
    html("figcaption", {}, caption),
    html(
      "div",
      { class: "scroller" },
      html(
        "table",
        { class: `number ${name}` },
        html("tr", {}, html("th"), ...headings.map((text) => html("th", { scope: "col" }, text))),
        ...matrix.map((row, at) =>
          html("tr", {}, html("th", { scope: "row" }, rows[at]), ...row.map(cell)),
        ),
      ),
    ),
    html("p", { class: "note" }, note),
  );
}
