#pragma once

#include "experiment/config.h"
#include "model/storage.h"

// Brings what earlier format versions stored up to date, as it is read. Their models and prepared
// data need nothing.
namespace intibah {

// For a config that a run wrote. `derived` has the names that the config lists under that key, if
// it has the key.
void migrate_config(Config& config, int64_t version, const std::optional<Strings>& derived);
void migrate_optimizer_state(NamedTensors& stored, const Gpt& model);

}  // namespace intibah
