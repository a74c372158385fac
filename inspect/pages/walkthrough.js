// The lesson's last part: a whole model with four numbers a token, from its words to the next word.
import { attend } from "./attend.js";
import { figure } from "./matrix.js";
import { predict, runModel, unpackModel } from "./model.js";
import { byId, html, inputById, pageData, percent, say, token } from "./shell.js";

/** @type {{model: import("./model.js").PackedModel, words: string[], choices: number[][]}} */
const toy = pageData();
const toyModel = unpackModel(toy.model);

// Each stage's weights, by their names in a model's file. Those of a norm are its gains.
const LEARNT = {
  embeddings: ["embed_tokens"],
  normalisation: ["input_layernorm"],
  projections: ["q_proj", "k_proj", "v_proj", "q_norm", "k_norm"],
  attention: ["o_proj"],
  "feed-forward": ["post_attention_layernorm", "gate_proj", "up_proj", "down_proj"],
  next: ["norm", "lm_head"],
};

/** @param {number} id */
const wordOf = (id) => (id === 0 ? say("البداية", "start") : toy.words[id]);

export function setUpWalkthrough() {
  toy.choices.forEach((ids, place) => {
    const labels = ids.map((id, at) => {
      const input = html("input", { type: "radio", name: `word-${place}`, value: id });
      input.checked = at === 0;
      return html("label", {}, input, token(toy.words[id]));
    });
    byId("toy-words").append(html("span", { class: "choices" }, ...labels));
  });
  for (const part of Object.keys(LEARNT)) {
    const details = html("details", {}, html("summary"), html("div", { class: "matrices" }));
    byId(`toy-${part}`).after(details);
  }
}

/** @param {string} name @param {number[][]} matrix */
function noteOn(name, matrix) {
  if (name === "embed_tokens") return say("صف لكل كلمة.", "A row for each word.");
  if (matrix.length === 1)
    return say("معامل لكل عمود، بعد التسوية.", "A gain for each column, after normalising.");
  return say(
    "كل صف يُضرب في المتّجه فيعطي عددًا واحدًا.",
    "Each row, times the vector, gives one number.",
  );
}

function drawLearnt() {
  for (const [part, names] of Object.entries(LEARNT)) {
    const [summary, holder] = byId(`toy-${part}`).nextElementSibling?.children ?? [];
    summary.textContent = say("الأعداد المتعلَّمة في هذه المرحلة", "This stage's learnt numbers");
    const figures = names.map((name) => {
      const key = Object.keys(toyModel.weights).find((one) => `.${one}`.endsWith(`.${name}`));
      const stored = toyModel.weights[key ?? name];
      const matrix = Array.from(stored.scales, (_, row) => stored.row(row));
      const hasWords = name === "lm_head" || name === "embed_tokens";
      const rows = matrix.map((_, at) => (hasWords ? wordOf(at) : String(at + 1)));
      return figure(`learnt ${name}`, name, matrix, {
        rows,
        note: noteOn(name, matrix),
        digits: 2,
      });
    });
    holder.replaceChildren(...figures);
  }
}

export function drawWalkthrough() {
  const chosen = byId("toy-words").querySelectorAll(":checked");
  const ids = [0, ...Array.from(chosen, (input) => Number(input.getAttribute("value")))];
  const off = inputById("toy-off").checked;
  const tokens = runModel(toyModel, ids, { isOff: () => off });
  const blocks = tokens.map((one) => one.blocks[0]);
  const heads = blocks.map((block) => block.heads[0]);
  const rows = ids.map(wordOf);
  /** One stage's vector for each token. @template Stages @param {string} name @param {string} caption @param {Stages[]} all @param {(one: Stages) => number[]} pick */
  const stage = (name, caption, all, pick) =>
    figure(name, caption, all.map(pick), { rows, digits: 2 });
  const weights = heads.map((head) => rows.map((_, key) => head.weights[key] ?? 0));
  const [keys, values] = [heads.map(({ k }) => k), heads.map(({ v }) => v)];
  const stages = heads.map(({ q }, at) =>
    attend(q, keys, values, { visible: (key) => key <= at, scale: true }),
  );
  /** A number for each query and key. @param {string} name @param {string} caption @param {number[][]} matrix */
  const between = (name, caption, matrix) =>
    figure(name, caption, matrix, { rows, columns: rows, digits: 2 });
  const { logits, probabilities } = predict(toyModel, tokens[tokens.length - 1]);
  const pieces = toy.words.map((_, id) => wordOf(id));
  /** @param {number[]} values */
  const column = (values) => values.map((value) => [value]);

  const parts = {
    tokens: [
      figure("ids", say("رقم كل رمز", "Each token's id"), column(ids), {
        rows,
        columns: ["id"],
        digits: 0,
      }),
    ],
    embeddings: [stage("x", "x", tokens, (one) => one.embedding)],
    normalisation: [stage("normed", "norm(x)", blocks, (one) => one.normed)],
    projections: [
      stage("projected-q", "Q", heads, (one) => one.projected.q),
      stage("projected-k", "K", heads, (one) => one.projected.k),
      stage("v", "V", heads, (one) => one.v),
      stage("unturned-q", "norm(Q)", heads, (one) => one.unturned.q),
      stage("unturned-k", "norm(K)", heads, (one) => one.unturned.k),
    ],
    positions: [
      stage("q", say("Q بعد التدوير", "Q, turned"), heads, (one) => one.q),
      stage("k", say("K بعد التدوير", "K, turned"), heads, (one) => one.k),
    ],
    attention: [
      between(
        "scores",
        "Q Kᵀ",
        stages.map((one) => one.scores),
      ),
      between(
        "masked",
        say("بعد القسمة على 2 والقناع", "Divided by √4, and masked"),
        stages.map((one) => one.masked),
      ),
      figure("weights", say("الأوزان", "Weights"), weights, {
        rows,
        columns: rows,
        digits: 2,
        shares: true,
      }),
      stage("mixed", say("مزيج القيم", "The values, mixed"), heads, (one) => one.output),
      stage("attended", "a", blocks, (one) => one.attended),
    ],
    residual: [stage("middle", "x + a", blocks, (one) => one.middle)],
    "feed-forward": [
      stage("input", "norm(x + a)", blocks, (one) => one.input),
      stage("gate", "gate", blocks, (one) => one.gate),
      stage("up", "up", blocks, (one) => one.up),
      stage("gated", "silu(gate) × up", blocks, (one) => one.gated),
      stage("fed", "f", blocks, (one) => one.fed),
      stage("output", "x + a + f", blocks, (one) => one.output),
    ],
    next: [
      stage("final", "norm(x + a + f)", tokens, (one) => one.final),
      figure("logits", say("درجة كل كلمة", "Each word's score"), column(logits), {
        rows: pieces,
        columns: ["logit"],
        digits: 2,
      }),
      figure("probabilities", say("احتمالها", "Its probability"), column(probabilities), {
        rows: pieces,
        columns: ["softmax"],
        digits: 2,
        shares: true,
      }),
    ],
  };
  for (const [name, figures] of Object.entries(parts))
    byId(`toy-${name}`).replaceChildren(...figures);
  drawLearnt();
  byId("toy-off-note").hidden = !off;
  const best = Math.max(...probabilities);
  byId("toy-answer").textContent = pieces[probabilities.indexOf(best)];
  byId("toy-chance").textContent = percent(best);
}
