// A training run at a glance.
import { byId, html, number, pageData, say, startPage, svg } from "./shell.js";

/**
 * @typedef {[step: number, value: number][]} Curve
 * @type {{
 *   loss: Curve, val_loss: Curve, val_bits_per_byte: Curve, config: string, samples: string[],
 *   state: "training" | "stopped" | "failed" | "finished", error: string, steps_averaged: number,
 *   best?: [step: number, bits: number],
 *   last: Partial<Record<"step" | "tokens" | "epoch" | "seconds" | "tokens_per_second" | "loss" | "val_loss", number>>
 * }}
 */
const run = pageData();

/** @param {number} value */
const grouped = (value, digits = 0) =>
  value.toLocaleString("en", { maximumFractionDigits: digits });

/** @param {number} value */
const precise = (value) => value.toFixed(3);

/** @param {number} seconds */
function clock(seconds) {
  const whole = Math.round(seconds);
  const rest = [Math.floor(whole / 60) % 60, whole % 60];
  return [Math.floor(whole / 3600), ...rest.map((part) => String(part).padStart(2, "0"))].join(":");
}

/**
 * Round numbers that enclose [low, high], at least `finest` apart, with about `parts` gaps.
 * @param {number} low @param {number} high @param {number} parts @param {number} finest
 */
function ticks(low, high, parts, finest) {
  const rough = Math.max((high - low) / parts, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / gap);
  const count = Math.max(Math.ceil(high / gap) - first, 1) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * gap);
}

/** Maps the ends of `marks` to pixels. @param {number[]} marks @param {number} from @param {number} to */
const axis = (marks, from, to) => (/** @type {number} */ value) =>
  from + ((to - from) * (value - marks[0])) / (marks[marks.length - 1] - marks[0]);

/** @param {HTMLElement} chart @param {string} name @param {Record<string, Curve>} curves By class. */
function drawChart(chart, name, curves) {
  const { width, height } = chart.getBoundingClientRect();
  /** @param {number} x @param {number} y @param {string} text */
  const label = (x, y, text, anchor = "middle") =>
    svg("text", { x, y, "text-anchor": anchor }, text);
  chart.ariaLabel = name;
  const values = Object.values(curves).flatMap((curve) => curve.map(([, value]) => value));
  if (values.length === 0) {
    chart.replaceChildren(
      label(width / 2, height / 2, say("لا قياسات بعد", "Nothing measured yet")),
    );
    return;
  }
  const steps = ticks(0, run.last.step ?? 0, width / 90, 1);
  const levels = ticks(Math.min(...values), Math.max(...values), 7, 0.001);
  const [x, y] = [axis(steps, 46, width - 26), axis(levels, height - 42, 10)];
  chart.replaceChildren(
    ...levels.flatMap((level) => [
      svg("path", { class: "rule", d: `M46 ${y(level)}H${width - 26}` }),
      label(40, y(level) + 4, grouped(level, 3), "end"),
    ]),
    ...steps.map((step) => label(x(step), height - 24, grouped(step))),
    label(width / 2, height - 5, say("الخطوة", "Step")),
  );
  for (const [kind, curve] of Object.entries(curves)) {
    const points = curve.map(([step, value]) => `${x(step)},${y(value)}`).join(" ");
    const dots = (curve.length > 40 ? [] : curve).map(([step, value]) =>
      svg(
        "circle",
        { cx: x(step), cy: y(value), r: 3 },
        svg("title", {}, `${step}: ${grouped(value, 4)}`),
      ),
    );
    chart.append(svg("g", { class: kind }, svg("polyline", { points }), ...dots));
  }
}

function render() {
  byId("state").textContent = {
    training: say(
      "لم ينتهِ التدريب بعد. إن كان قد قُطع فجأة فهذا آخر ما سجّله.",
      "The run has not finished. If it was killed, this is the last that it reported.",
    ),
    stopped: say(
      "أُوقف التدريب وحُفظ، ويمكن استئنافه.",
      "The run was stopped and saved. It can be resumed.",
    ),
    failed: say("فشل التدريب:", "The run failed:"),
    finished: say("انتهى التدريب.", "The run has finished."),
  }[run.state];
  const [lowest] = run.val_bits_per_byte.toSorted((a, b) => a[1] - b[1]);
  const [bestStep = 0, bestBits] = run.best ?? lowest ?? [];
  const bestName = run.best
    ? say(
        `بت لكل بايت على نص التحقق، لأفضل نموذج، وهو من الخطوة ${grouped(bestStep)}`,
        `Bits per byte of the validation text, for the best model, from step ${grouped(bestStep)}`,
      )
    : say(
        `أفضل بت لكل بايت على العيّنة حتى الآن، عند الخطوة ${grouped(bestStep)}`,
        `The best bits per byte on the sample so far, at step ${grouped(bestStep)}`,
      );
  const { step, tokens, epoch, seconds, tokens_per_second: speed } = run.last;
  /** @type {[string, number | undefined, (value: number) => string][]} */
  const figures = [
    [bestName, bestBits, precise],
    [say("خسارة التدريب في آخر خطوة", "Training loss at the last step"), run.last.loss, precise],
    [say("آخر خسارة في التحقق", "Last validation loss"), run.last.val_loss, precise],
    [say("الخطوات", "Steps"), step, grouped],
    [say("الرموز", "Tokens"), tokens, grouped],
    [say("الدورات على النص", "Epochs"), epoch, (epochs) => grouped(epochs, 2)],
    [say("زمن التدريب", "Training time"), seconds, clock],
    [
      say("الرموز في الثانية، دون التحقق والحفظ", "Tokens a second, without validating and saving"),
      speed,
      grouped,
    ],
  ];
  byId("figures").replaceChildren(
    ...figures.map(([name, value, format]) => {
      const text = typeof value === "number" ? format(value) : "–";
      return html("div", {}, html("dt", {}, name), html("dd", {}, number(text)));
    }),
  );
  drawChart(byId("loss"), say("منحنى الخسارة", "Loss by step"), {
    training: run.loss,
    validation: run.val_loss,
  });
  drawChart(byId("bits"), say("منحنى البتات لكل بايت", "Bits per byte by step"), {
    validation: run.val_bits_per_byte,
  });
}

byId("averaged-note").hidden = run.steps_averaged <= 1;
byId("steps-averaged").textContent = String(run.steps_averaged);
byId("error").textContent = run.error;
byId("config").textContent = run.config;
byId("samples").hidden = run.samples.length === 0;
byId("samples").append(
  ...run.samples.map((text) => html("blockquote", { dir: "rtl", lang: "ar" }, text)),
);
startPage(["تقرير التدريب", "Training report"], render);
