#pragma once

#include "project/settings.h"

// Chooses a model for the time and the text at hand. docs/training.md has the reasons.
namespace intibah {

// Floating-point operations a second that training can expect, from a moment's measurement.
double measure_speed(const Machine& machine);

// Settings for a run that can afford `work` floating-point operations. They suit what the user has
// `chosen`, and leave the model's size alone if any part of it is among that.
Choices plan_run(double work, int64_t text_bytes, const Choices& chosen = {});

}  // namespace intibah
