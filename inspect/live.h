#pragma once

#include <nlohmann/json.hpp>

#include "inspect/maps.h"
#include "model/gpt.h"

// Pages that hold a model, and run it with pages/model.js.
namespace intibah {

inline constexpr std::string_view kSampleSentence =
    "دخلت القطة الصغيرة الحديقة، ثم نامت تحت الشجرة";

// The model's shape and weights, as model.js reads them. A matrix's rows are whole numbers of 16
// bits, each with its own scale. The two tables of pieces take 8 bits if the page needs the room.
nlohmann::json packed_model(const Gpt& model);

// The inspector, with a box to type in that starts with `text`. Throws UserError if the model is
// too large for a page.
std::string live_page(const Gpt& model, const Tokenizer& tokenizer, std::string_view text,
                      const MapsView& view, const std::vector<HeadId>& ablated);

}  // namespace intibah
