// What every page shares: its data, its address, two languages, two themes and the colour scale.

const root = document.documentElement;

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

export const pageData = () => JSON.parse(byId("data").textContent);

/** What the reader chose is kept after the #, so that it survives a reload and can be linked to. */
export const address = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string | number | boolean | undefined>} choices Undefined ones go. */
export function remember(choices) {
  const kept = address();
  for (const [name, value] of Object.entries(choices)) {
    if (value === undefined) kept.delete(name);
    else kept.set(name, String(value));
  }
  if (String(kept) === String(address())) return;
  history.replaceState(null, "", `#${String(kept).replace(/\ben=/, "en")}`);
}

/** Sets an input from the address, and keeps its changes there. @param {HTMLInputElement} input */
export function keepInAddress(input, name = input.name || input.id) {
  const kept = address().get(name);
  const isCheckbox = input.type === "checkbox";
  if (input.type === "radio") input.checked ||= kept === input.value;
  else if (kept !== null)
    Object.assign(input, isCheckbox ? { checked: kept === "true" } : { value: kept });
  input.addEventListener("change", () =>
    remember({ [name]: isCheckbox ? input.checked : input.value }),
  );
}

export const isPrinting = () => root.classList.contains("printing");

/** @param {string} arabic @param {string} english */
export const say = (arabic, english) => (root.lang === "ar" ? arabic : english);

/** @typedef {Record<string, string | number>} Attributes */

/**
 * Strings become text nodes, never markup.
 * @template {Element} E
 * @param {E} node @param {Attributes} attributes @param {(Node | string)[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A label such as [SEP] or an end tag would be scrambled right to left. @param {string} label */
export const token = (label) =>
  html(
    "span",
    { class: "token", lang: "ar", dir: /^[!-~]{2,}$/.test(label) ? "ltr" : "rtl" },
    label,
  );

/** @param {string | number} text */
export const number = (text) => html("span", { class: "number" }, String(text));

/** With a true minus sign, and none on zero. @param {number} value @param {number} digits */
export function fixed(value, digits) {
  if (value === -Infinity) return "−∞";
  const text = Math.abs(value).toFixed(digits);
  return value < 0 && Number(text) > 0 ? `−${text}` : text;
}

/** A small share keeps two figures. @param {number} share */
export function percent(share) {
  if (share > 0 && share < 1e-6) return "<0.0001%";
  return `${share < 0.095 ? Number((100 * share).toPrecision(2)) : Math.round(100 * share)}%`;
}

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** The square root keeps small weights visible. @param {number} weight */
export const strength = (weight) => Math.sqrt(weight);

/** @param {number} weight */
export const heat = (weight) => `rgb(var(--heat) / ${strength(weight).toFixed(3)})`;

/** For a canvas, which can't use CSS variables. @param {"--heat" | "--cold"} name */
export const channels = (name) =>
  getComputedStyle(root).getPropertyValue(name).trim().split(" ").map(Number);

/**
 * Calls `render` now, and whenever the language, the theme or the width changes.
 * @param {[arabic: string, english: string]} title @param {() => void} render
 */
export function startPage(title, render) {
  const theme = address().get("theme");
  let dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const show = () => {
    root.lang = address().has("en") ? "en" : "ar";
    root.dir = say("rtl", "ltr");
    root.classList.toggle("dark", dark && !isPrinting());
    byId("theme").textContent = dark ? say("فاتح", "Light") : say("داكن", "Dark");
    document.title = say(...title);
    document.querySelector("h1")?.replaceChildren(document.title);
    render();
  };
  byId("language").onclick = () => {
    remember({ en: root.lang === "ar" ? "" : undefined });
    show();
  };
  byId("theme").onclick = () => {
    dark = !dark;
    remember({ theme: dark ? "dark" : "light" });
    show();
  };
  byId("reset").hidden = !document.querySelector("form");
  byId("reset").onclick = () => {
    history.replaceState(null, "", say("#", "#en"));
    location.reload();
  };
  // No script runs once the page is laid out on paper, so it takes the paper's width beforehand.
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      root.classList.toggle("printing", event === "beforeprint");
      show();
    });
  }
  // This comes only from a link or the address bar, and any part of the view may have changed.
  addEventListener("hashchange", () => location.reload());
  addEventListener("resize", render);
  show();
}
