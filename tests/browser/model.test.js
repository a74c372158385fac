// The pages' model, held to the program's. It needs no browser.
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { predict, runModel, unpackModel } from "../../inspect/pages/model.js";
import { assertClose, readMaps, train, write } from "./program.js";

const TEXT = "دخلت القطة الحديقة، وسيكتبونها غدا";
const SMALL = "--layers 2 --width 32 --heads 2 --vocab-size 600 --batch-size 8 --steps 40";

for (const flags of [
  "--positions rotary",
  "--positions sinusoidal",
  "--positions learned",
  "--positions none",
  "--attention window --window 3",
  "--attention linear",
]) {
  test(`it gives the program's weights and predictions with ${flags}`, () => {
    const run = train(flags.split(" ")[1], ...`${SMALL} --checkpoint-every 0 ${flags}`.split(" "));
    const page = readFileSync(write("html", [run], TEXT, "--live"), "utf8");
    const model = unpackModel(JSON.parse(page.match(/application\/json">(.*?)<\/script>/s)[1]));
    const { ids, weights, predictions } = readMaps([run], TEXT);
    const last = runModel(model, ids, { isOff: () => false }).at(-1);

    assertClose(
      last.blocks.flatMap(({ heads }) => heads.flatMap((head) => head.weights)),
      weights.flatMap((heads) => heads.flatMap((rows) => rows.at(-1))),
      3,
    );
    const { probabilities } = predict(model, last);
    assertClose(
      predictions.at(-1).map(({ id }) => probabilities[id]),
      predictions.at(-1).map(({ probability }) => probability),
      3,
    );
  });
}
