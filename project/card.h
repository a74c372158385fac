#pragma once

#include "project/run.h"

namespace intibah {

// README.md for a finished run's model, in the form of a Hugging Face model card. It holds none of
// the user's paths or text.
std::string model_card(const Model& model, const Settings& settings, const DataFolder& data,
                       const RunSummary& summary);

}  // namespace intibah
