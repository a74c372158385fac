// The model view: every head in miniature, and the chosen one in full. Token 0 is at the right.
import {
  isAblated,
  labelNode,
  maps,
  sees,
  shownUnits,
  state,
  unitAt,
  weightsBetween,
} from "./maps.js";
import { byId, channels, clamp, fixed, html, number, say, strength } from "./shell.js";

/** @typedef {import("./maps.js").Unit} Unit */

const plot = byId("plot");
/** @type {{layer: number, head: number, button: HTMLElement, canvas: HTMLCanvasElement}[]} */
const miniatures = [];
let miniaturesShow = "";

/**
 * One pixel a cell, which CSS enlarges. With more cells than `pixels`, a pixel takes the highest
 * weight under it, so that a thin stripe is not lost.
 * @param {HTMLCanvasElement} canvas @param {Unit[]} units @param {Float64Array[]} weights
 * @param {number} pixels
 */
function paint(canvas, units, weights, pixels) {
  const side = Math.min(units.length, Math.floor(pixels));
  const image = new ImageData(side, side);
  const colour = channels("--heat");
  const pixelOf = units.map((_, at) => Math.floor((at * side) / units.length));
  for (let at = 0; at < image.data.length; at += 4) image.data.set(colour, at);
  weights.forEach((row, query) => {
    for (let key = query; key >= 0 && sees(units[query], units[key]); key--) {
      const alpha = 4 * (pixelOf[query] * side + side - 1 - pixelOf[key]) + 3;
      // Never quite clear, so that a weight of zero differs from a masked cell.
      image.data[alpha] = Math.max(image.data[alpha], 10, 255 * strength(row[key]));
    }
  });
  canvas.width = canvas.height = side;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/** @param {Unit[]} units */
function drawMiniatures(units) {
  const shows = [state.snapshot, state.unit, state.hideFirst, channels("--heat")].join();
  for (const { layer, head, button, canvas } of miniatures) {
    const off = isAblated(layer, head);
    button.ariaPressed = String(layer === state.layer && head === state.head);
    button.classList.toggle("ablated", off);
    button.title = say(
      `الطبقة ${layer}، الرأس ${head}${off ? " (معطّل)" : ""}`,
      `Layer ${layer}, head ${head}${off ? " (ablated)" : ""}`,
    );
    if (shows !== miniaturesShow) paint(canvas, units, weightsBetween(units, layer, head), 48);
  }
  miniaturesShow = shows;
}

/** @param {number} query @param {number} key */
const cellStyle = (query, key) => `--row: ${query}; --column: ${key}`;

/** @param {Unit[]} units @param {Float64Array[]} weights @param {number} query @param {number} key */
function pointAt(units, weights, query, key) {
  byId("cursor").style.cssText = cellStyle(query, key);
  byId("cell").replaceChildren(
    say("من ", "From "),
    labelNode(units[query].label),
    say(" إلى ", " to "),
    labelNode(units[key].label),
    ": ",
    sees(units[query], units[key])
      ? number(fixed(weights[query][key], 6))
      : say("محجوب بالقناع", "masked"),
  );
}

/** The [query, key] under the pointer. @param {MouseEvent} event @param {number} count */
function cellUnder({ clientX, clientY }, count) {
  const { top, right, width } = plot.getBoundingClientRect();
  return [clientY - top, right - clientX].map((offset) =>
    clamp(Math.floor((offset / width) * count), 0, count - 1),
  );
}

/** @param {Unit[]} units @param {Float64Array[]} weights */
export function drawModel(units, weights) {
  drawMiniatures(units);
  const chosen = unitAt(units, state.query);
  const room = byId("heatmap-scroller").clientWidth;
  // The labels take up to 8 em, and their font shrinks with the cells.
  const fitting = Math.min(
    48,
    Math.floor(Math.max((room - 130) / units.length, room / (units.length + 6))),
  );
  const labelled = state.enlarge || fitting >= 11;
  const cell = labelled ? Math.max(fitting, state.enlarge ? 36 : 0) : (room - 8) / units.length;
  byId("enlarge-label").hidden = fitting >= 30 && !state.enlarge;
  byId("heatmap").style.cssText =
    `--cell: ${cell}px; --count: ${units.length}; --chosen: ${chosen}`;
  byId("heatmap").classList.toggle("labelled", labelled);
  for (const id of ["rows", "columns"]) {
    byId(id).replaceChildren(
      ...(labelled ? units : []).map(({ label }) => html("div", {}, labelNode(label))),
    );
  }
  byId("rows").children[chosen]?.classList.add("chosen");
  paint(/** @type {HTMLCanvasElement} */ (byId("canvas")), units, weights, cell * units.length);

  // Past a few dozen rows, writing every number would make the page slow.
  const numbered = cell < 30 ? [] : units.length > 48 ? [chosen] : [...units.keys()];
  byId("values").replaceChildren(
    ...numbered.flatMap((query) =>
      [...units.keys()]
        .filter((key) => sees(units[query], units[key]))
        .map((key) =>
          html("span", { style: cellStyle(query, key) }, fixed(weights[query][key], 2)),
        ),
    ),
  );
  const rest = () => pointAt(units, weights, chosen, unitAt(units, state.key));
  rest();
  plot.onpointerleave = rest;
  plot.onpointermove = (event) => {
    const [query, key] = cellUnder(event, units.length);
    pointAt(units, weights, query, key);
  };
  plot.ariaLabel = say("خريطة الأوزان: تنقّل فيها بالأسهم", "The weights: move with the arrow keys");
}

/** @param {import("./maps.js").Update} update */
export function setUpModel(update) {
  const { heads } = maps.snapshots[0];
  const grid = byId("miniatures");
  grid.style.setProperty("--heads", String(heads[0].length));
  grid.append(html("span"), ...heads[0].map((_, head) => number(head)));
  heads.forEach((row, layer) => {
    grid.append(number(layer));
    for (const head of row.keys()) {
      const canvas = html("canvas");
      const button = grid.appendChild(html("button", { type: "button" }, canvas));
      button.onclick = () => update({ layer, head });
      miniatures.push({ layer, head, button, canvas });
    }
  });

  /** @param {number[]} cell */
  const choose = (cell) => {
    const units = shownUnits();
    const [query, key] = cell.map((at) => units[clamp(at, 0, units.length - 1)].end - 1);
    update({ query, key });
  };
  plot.onclick = (event) => choose(cellUnder(event, shownUnits().length));
  plot.onkeydown = (event) => {
    const [query, key] = [state.query, state.key].map((at) => unitAt(shownUnits(), at));
    const cell = {
      ArrowUp: [query - 1, key],
      ArrowDown: [query + 1, key],
      ArrowLeft: [query, key + 1],
      ArrowRight: [query, key - 1],
    }[event.key];
    if (!cell || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(cell);
    byId("cursor").scrollIntoView({ block: "nearest", inline: "nearest" });
  };
}
