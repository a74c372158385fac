// The model view: every head in miniature, and the chosen one in full. Token 0 is at the right.
import { upTo } from "./arrays.js";
import {
  chip,
  headButton,
  headName,
  labelNode,
  maps,
  sees,
  state,
  unitAt,
  weightsBetween,
} from "./maps.js";
import {
  channels,
  clamp,
  fixed,
  heat,
  html,
  isPrinting,
  keepInAddress,
  number,
  percent,
  say,
  strength,
} from "./shell.js";

/**
 * @typedef {import("./panel.js").Panel} Panel
 * @typedef {import("./panel.js").Scene} Scene
 */

/**
 * One pixel a cell, which CSS enlarges. With more cells than `pixels`, a pixel takes the highest
 * weight under it, so that a thin stripe is not lost.
 * @param {HTMLCanvasElement} canvas @param {import("./maps.js").Unit[]} units
 * @param {Float64Array[]} weights @param {number} pixels @param {number[]} colour
 */
function paint(canvas, units, weights, pixels, colour) {
  const side = clamp(Math.floor(pixels), 1, units.length);
  const image = new ImageData(side, side);
  const pixelOf = units.map((_, at) => Math.floor((at * side) / units.length));
  for (let at = 0; at < image.data.length; at += 4) image.data.set(colour, at);
  weights.forEach((row, query) => {
    for (let key = 0; key < units.length; key++) {
      if (!sees(units[query], units[key])) continue;
      const alpha = 4 * (pixelOf[query] * side + side - 1 - pixelOf[key]) + 3;
      // Never quite clear, so that a weight of zero differs from a masked cell.
      image.data[alpha] = Math.max(image.data[alpha], 10, 255 * strength(row[key]));
    }
  });
  canvas.width = canvas.height = side;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

const HEADS_RANKED = 6;

/** Lists the heads that give the most weight from the chosen query to the chosen key. @param {Panel} panel @param {Scene} scene @param {number[]} links Layer by layer. */
function drawRanking(panel, { units, query, key }, links) {
  const picker = /** @type {HTMLSelectElement} */ (panel.find("key-picker"));
  picker.replaceChildren(
    ...units.map(({ label, begin, end }) => {
      // An option holds only text, so control characters set its direction, and tatweels its joins.
      const { dir, textContent } = labelNode(label);
      const joined = textContent.replace(/^\u200D|\u200D$/g, "ـ");
      const name = `${dir === "ltr" ? "\u2066" : "\u2067"}${joined}\u2069`;
      const isRepeated = units.some((other) => other.label === label && other.begin !== begin);
      return html("option", { value: end - 1 }, isRepeated ? `${name} (${begin})` : name);
    }),
  );
  picker.selectedIndex = unitAt(units, key);
  picker.onchange = () => panel.choose(query, Number(picker.value));
  const ranked = [...links.keys()].sort((a, b) => links[b] - links[a]).slice(0, HEADS_RANKED);
  panel.find("ranking").replaceChildren(
    ...ranked.map((at) => {
      const bar = chip(number(headName(at)), percent(links[at]), links[at]);
      return headButton(headName(at), bar, () => panel.choose(query, key));
    }),
  );
}

/** Returns the function that draws them. Tab passes them by, since the pickers do their job. @param {Panel} panel */
function miniaturesView(panel) {
  const grid = panel.find("miniatures");
  grid.style.setProperty("--heads", String(maps.heads));
  grid.append(html("span"), ...upTo(maps.heads).map(number));
  const miniatures = upTo(maps.layers).flatMap((layer) => {
    grid.append(number(layer));
    return upTo(maps.heads).map((head) => {
      const canvas = html("canvas");
      const button = html("button", { "data-head": `${layer}.${head}`, tabindex: -1 }, canvas);
      return { layer, head, canvas, button: grid.appendChild(button) };
    });
  });
  /** @type {unknown[]} */
  let painted = [];
  return (/** @type {Scene} */ scene, /** @type {number[]} */ colour) => {
    const { reading, units, chosen, key } = scene;
    const links = miniatures.map(
      (head) => weightsBetween(reading, units, head, [units[chosen]])[0][unitAt(units, key)],
    );
    drawRanking(panel, scene, links);
    const shows = [reading, state.unit, state.hideFirst, colour.join()];
    const stale = shows.some((one, at) => one !== painted[at]);
    painted = shows;
    for (const [at, { layer, head, button, canvas }] of miniatures.entries()) {
      const off = reading.isOff(layer, head);
      button.ariaPressed = String(layer === state.layer && head === state.head);
      button.style.setProperty("--link", links[at].toFixed(3));
      button.classList.toggle("ablated", off);
      button.title = say(
        `الطبقة ${layer}، الرأس ${head}${off ? " (معطّل)" : ""}`,
        `Layer ${layer}, head ${head}${off ? " (ablated)" : ""}`,
      );
      if (stale) paint(canvas, units, weightsBetween(reading, units, { layer, head }), 48, colour);
    }
  };
}

/** @param {number} query @param {number} key */
const cellStyle = (query, key) => `--row: ${query}; --column: ${key}`;

/** Sizes the cells, and writes the labels and numbers that fit. @param {Panel} panel @param {Scene} scene @param {boolean} enlarged */
function layOutCells({ find }, { units, weights, chosen }, enlarged) {
  const room = find("heatmap-scroller").clientWidth;
  // The labels take up to 8 em, and their font shrinks with the cells.
  const fitting = Math.min(
    48,
    Math.floor(Math.max((room - 130) / units.length, room / (units.length + 6))),
  );
  const labelled = enlarged || fitting >= 11;
  const cell = labelled ? Math.max(fitting, enlarged ? 36 : 0) : (room - 8) / units.length;
  find("enlarge-label").hidden = fitting >= 30 && !enlarged;
  const slant = cell < 36 ? 90 : 45; // Slanted labels need more room.
  find("heatmap").style.cssText =
    `--cell: ${cell}px; --count: ${units.length}; --chosen: ${chosen}; --slant: ${slant}deg`;
  find("heatmap").classList.toggle("labelled", labelled);
  for (const side of ["rows", "columns"]) {
    find(side).replaceChildren(
      ...(labelled ? units : []).map(({ label }) => html("div", {}, labelNode(label))),
    );
  }
  find("rows").children[chosen]?.classList.add("chosen");

  // Past a few dozen rows, writing every number would make the page slow.
  const numbered = cell < 30 ? [] : units.length > 48 ? [chosen] : [...units.keys()];
  find("values").replaceChildren(
    ...numbered.flatMap((query) =>
      [...units.keys()]
        .filter((key) => sees(units[query], units[key]))
        .map((key) =>
          html("span", { style: cellStyle(query, key) }, fixed(weights[query][key], 2)),
        ),
    ),
  );
  return cell;
}

/** Lets the pointer and the keys read and choose cells. @param {Panel} panel @param {Scene} scene */
function followCursor(panel, { units, weights, chosen, key: position }) {
  const [plot, cursor] = ["plot", "cursor"].map(panel.find);
  const chosenKey = unitAt(units, position);
  /** @param {number[]} cell */
  const pointAt = ([query, key]) => {
    cursor.style.cssText = cellStyle(query, key);
    const weight = sees(units[query], units[key])
      ? number(fixed(weights[query][key], 6))
      : say("محجوب بالقناع", "masked");
    const [from, to] = [query, key].map((at) => labelNode(units[at].label));
    panel
      .find("cell")
      .replaceChildren(say("من ", "From "), from, say(" إلى ", " to "), to, ": ", weight);
  };
  /** @param {number} at */
  const within = (at) => clamp(Math.floor(at), 0, units.length - 1);
  /** The [query, key] under the pointer. @param {MouseEvent} event */
  const cellUnder = ({ clientX, clientY }) => {
    const { top, right, width } = plot.getBoundingClientRect();
    return [clientY - top, right - clientX].map((far) => within((far / width) * units.length));
  };
  /** @param {number[]} cell */
  const choose = ([query, key]) =>
    panel.choose(units[within(query)].end - 1, units[within(key)].end - 1);

  pointAt([chosen, chosenKey]);
  plot.onpointerleave = () => pointAt([chosen, chosenKey]);
  plot.onpointermove = (event) => pointAt(cellUnder(event));
  plot.onclick = (event) => choose(cellUnder(event));
  plot.onkeydown = (event) => {
    const cell = {
      ArrowUp: [chosen - 1, chosenKey],
      ArrowDown: [chosen + 1, chosenKey],
      ArrowLeft: [chosen, chosenKey + 1],
      ArrowRight: [chosen, chosenKey - 1],
    }[event.key];
    if (!cell || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(cell);
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  plot.ariaLabel = say("خريطة الأوزان: تنقّل فيها بالأسهم", "The weights: move with the arrow keys");
}

/** Returns the function that draws it. @param {Panel} panel */
export function heatMapView(panel) {
  const drawMiniatures = miniaturesView(panel);
  const canvas = /** @type {HTMLCanvasElement} */ (panel.find("canvas"));
  const enlarge = /** @type {HTMLInputElement} */ (panel.find("enlarge"));
  keepInAddress(enlarge, `${panel.name}-enlarge`);
  enlarge.onchange = () => {
    panel.draw();
    panel.find("cursor").scrollIntoView({ block: "nearest", inline: "center" });
  };
  for (const weight of [0, 0.05, 0.25, 0.5, 1])
    panel.find("scale").append(html("span", { style: `background: ${heat(weight)}` }, `${weight}`));

  return (/** @type {Scene} */ scene) => {
    const colour = channels("--heat");
    drawMiniatures(scene, colour);
    // Paper cannot scroll.
    const cell = layOutCells(panel, scene, enlarge.checked && !isPrinting());
    paint(canvas, scene.units, scene.weights, cell * scene.units.length, colour);
    followCursor(panel, scene);
  };
}
