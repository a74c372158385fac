#pragma once

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/terminal.h"
#include "inspect/maps.h"
#include "inspect/words.h"

// Offline pages, and the model packed for those that run it with pages/model.js.
namespace intibah {

inline constexpr double kMaxPageMegabytes = 64;

// One offline file, from inspect/pages/NAME.html, NAME.css and NAME.js with all that they import.
// The script reads `json` with pageData(). No text in it can end its element.
std::string assemble_page(std::string_view name, std::string_view json);

// Numbers as the pages' scripts unpack them: their bytes, in base 64.
std::string packed(const auto& numbers) {
  return absl::Base64Escape(
      {reinterpret_cast<const char*>(std::data(numbers)), std::size(numbers) * sizeof(numbers[0])});
}

// As the content of an element in an SVG file, which may hold no control characters.
std::string escape_xml(std::string_view text);

// Whether pages/model.js computes the same function.
inline bool can_run_in_page(const Gpt& model) {
  return model.arithmetic().is_stock && model.config().options.unusual().empty();
}

// The model's shape and weights, as model.js reads them. A matrix's rows are whole numbers of 16
// bits, each with its own scale. The embedding matrices take 8 bits if the page needs the room.
nlohmann::json packed_model(const Gpt& model);

// What a live page opens on. What is left out follows from its first example.
struct LiveOpening {
  std::optional<std::string> text;
  std::optional<HeadId> head;
  bool words = true;   // Instead of pieces.
  int64_t query = -1;  // The page asks about the word after this token, or else after the text.
};

// What a live page tells of the text that its model learnt.
struct LearntText {
  std::optional<WordCounts> counts;
  bool has_generated_sentences = false;
};

// The inspector, with a box to type in. Throws UserError if the model is too large for a page.
std::string live_page(const Model& model, const LiveOpening& opening, const LearntText& learnt);

}  // namespace intibah
