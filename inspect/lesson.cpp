#include "inspect/lesson.h"

#include "base/json.h"
#include "inspect/page.h"

namespace intibah {
namespace {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::vector<double>>;

constexpr size_t kLargestSide = 512;

Tensor matrix(const Rows& rows) {
  Tensors all;
  for (const auto& row : rows) all.push_back(torch::tensor(row, torch::kDouble));
  return torch::stack(all);
}

Rows rows_in(const Tensor& x) {
  Rows rows;
  for (const Tensor& row : x.contiguous().unbind()) {
    rows.emplace_back(row.data_ptr<double>(), row.data_ptr<double>() + row.numel());
  }
  return rows;
}

struct Stage {
  const char* key;
  std::string title;
  Tensor numbers;
};

std::vector<Stage> stages_of(const Example& example) {
  const auto& [name, q, k, v, rule] = example;
  const AttentionStages all = reference_attention(q, k, v, rule);
  return {
      {"q", "Q, the queries", q},
      {"k", "K, the keys", k},
      {"v", "V, the values", v},
      {"scores", "Scores: Q Kᵀ", all.scores},
      {"scaled", rule.scale ? std::format("Divided by √{}", q.size(1)) : "Not scaled", all.scaled},
      {"masked", rule.causal ? "Masked: no token sees a later one" : "Not masked", all.masked},
      {"weights", "Weights: the softmax of each row", all.weights},
      {"output", "Output: weights × V", all.output}};
}

// A sentence is an animal, a place, and the sound that the animal makes. The place tells nothing,
// so only attention to the animal can give the sound.
constexpr std::array kWords{"<s>",  "القطة", "الكلب", "العصفور", "هنا",
                            "هناك", "تموء",  "ينبح",  "يغرد"};
constexpr std::array<int64_t, 3> kAnimals{1, 2, 3}, kSounds{6, 7, 8};
constexpr std::array<int64_t, 2> kPlaces{4, 5};

Tensor lesson_sentences() {
  Tensors sentences;
  for (size_t animal = 0; animal < kAnimals.size(); ++animal) {
    for (const int64_t place : kPlaces)
      sentences.push_back(torch::tensor({int64_t{0}, kAnimals[animal], place, kSounds[animal]}));
  }
  return torch::stack(sentences);
}

// Gradient descent on all six sentences at once. Every matrix moves equally far, so that each stage
// comes to do something that can be seen.
void learn(Gpt& model) {
  constexpr int kSteps = 150;
  const Tensor sentences = lesson_sentences();
  for (int step = 0; step < kSteps; ++step) {
    model.zero_grad();
    model.loss(sentences.slice(1, 0, -1), sentences.slice(1, 1), {}).mean.backward();
    const double distance = 0.08 * (kSteps - step) / kSteps;
    for (const Tensor& weights : model.parameters())
      weights.detach().sub_(weights.grad() / (weights.grad().norm() + 1e-8), distance);
  }
}

// A model this small may find one animal by ruling out the others, which would mislead a student.
bool attends_to_each_animal(const Gpt& model) {
  std::vector<AttentionStages> layers;
  model.logits(lesson_sentences().slice(1, 0, -1), {.trace = &layers});
  return layers[0].weights.select(2, -1).select(2, 1).min().item<float>() > 0.6;
}

}  // namespace

std::vector<Example> worked_examples() {
  const Tensor a = matrix({{1, 0}, {0, 1}, {1, 1}}), values = matrix({{1, 0}, {0, 2}, {3, 1}});
  const Tensor b = matrix({{1, 0, 1, 0}, {0, 2, 0, 2}, {1, 1, 1, 1}});
  const Tensor moved = matrix({{1, 0, 1, 0}, {0, 2, 0, 2}, {1, 0.2, 1, 0.2}});
  return {{"A. Three tokens, with no mask", a, a, values, {.causal = false}},
          {"A. The same, causal", a, a, values, {.causal = true}},
          {"B. A pronoun. The rows are: القطة، جَرَتْ، هي", b, b, b, {.causal = false}},
          {"B. With the pronoun moved toward its noun", moved, moved, moved, {.causal = false}}};
}

Example read_example(const fs::path& path) {
  const JsonFile in(path,
                    R"(It must be UTF-8 JSON like {"q": [[1, 0]], "k": [[1, 0]], "v": [[2]]}.)");
  const auto fault = [&](std::string_view what) {
    return UserError("{}: {}.", path.string(), what);
  };
  const auto read_switch = [&](const char* key) { return !in.has(key) || in.get<bool>(key); };
  const auto read_matrix = [&](const std::string& key) {
    const Rows rows = in.get<Rows>(key);
    if (rows.empty() || rows[0].empty() || std::max(rows.size(), rows[0].size()) > kLargestSide) {
      throw fault(std::format("{} must have 1 to {} rows and columns", key, kLargestSide));
    }
    for (const auto& row : rows) {
      if (row.size() != rows[0].size()) throw fault("the rows of " + key + " differ in length");
    }
    if (matrix(rows).abs().max().item<double>() > 1e100)
      throw fault(key + " has a number beyond 1e100");
    return matrix(rows);
  };
  const Example example{path.filename(),
                        read_matrix("q"),
                        read_matrix("k"),
                        read_matrix("v"),
                        {.causal = read_switch("causal"), .scale = read_switch("scale")}};
  for (const auto& [key, value] : in.root().items()) {
    if (key != "q" && key != "k" && key != "v" && key != "causal" && key != "scale") {
      throw fault("'" + key + "' is not one of q, k, v, causal and scale");
    }
  }
  if (example.q.size(1) != example.k.size(1)) throw fault("q and k need rows of the same length");
  if (example.k.size(0) != example.v.size(0)) throw fault("k and v need the same number of rows");
  if (example.rule.causal && example.q.size(0) > example.k.size(0)) {
    throw fault("under the causal mask, q cannot have more rows than k");
  }
  return example;
}

std::string examples_text(const std::vector<Example>& examples) {
  std::string out = "Attention(Q, K, V) = softmax(Q Kᵀ / √d) V\n";
  for (const Example& example : examples) {
    out += std::format("\n== {}\n", example.name);
    for (const Stage& stage : stages_of(example)) {
      out += std::format("\n{}\n", stage.title);
      for (const auto& row : rows_in(stage.numbers)) {
        for (const double value : row) out += std::format(" {:9.4f}", value);
        out += '\n';
      }
    }
  }
  return out;
}

std::string examples_json(const std::vector<Example>& examples) {
  Json all;
  for (const Example& example : examples) {
    Json one = {
        {"name", example.name}, {"causal", example.rule.causal}, {"scale", example.rule.scale}};
    for (const Stage& stage : stages_of(example))
      one[stage.key] = rows_in(stage.numbers);  // -∞ is null.
    all["examples"].push_back(one);
  }
  return json_line(all);
}

std::string lesson_page() {
  const ModelConfig shape{.vocab_size = kWords.size(),
                          .layers = 1,
                          .heads = 1,
                          .width = 4,
                          .feed_forward = 6,
                          .context = 3};
  const Arithmetic arithmetic = probe_arithmetic(shape);
  std::unique_ptr<Gpt> model;
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    model = std::make_unique<Gpt>(shape, seed, arithmetic);
    learn(*model);
    if (attends_to_each_animal(*model)) break;
  }
  const nlohmann::json data = {
      {"model", packed_model(*model)}, {"words", kWords}, {"choices", {kAnimals, kPlaces}}};
  return assemble_page("lesson", data.dump());
}

}  // namespace intibah
