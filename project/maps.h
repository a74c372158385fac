#pragma once

#include "inspect/maps.h"
#include "project/model.h"

// Attention maps of a text, from one model or from the checkpoints of one run.
namespace intibah {

// In the order of their steps. Throws UserError if they are plainly not of one run.
std::vector<Model> load_checkpoints(const Strings& paths, const MachineSettings& machine,
                                    const Strings& ablated);

// Runs the models on `text` and what the last one generates after it. Throws UserError, before any
// of that, if the maps would be too large for `form`.
Maps make_maps(std::span<const Model> models, std::string_view text,
               const SamplingSettings& sampling, MapsForm form, bool with_logits);

// Reads any model's maps. Throws UserError if they lack `head`, or are too large for `form`.
Maps load_maps(const fs::path& path, HeadId head, MapsForm form);

}  // namespace intibah
