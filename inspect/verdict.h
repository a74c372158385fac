#pragma once

#include "inspect/why.h"

// What the numbers of why.h allow us to say. pages/verdict.js says the same in the live page.
namespace intibah {

// In nats. A smaller margin is a tie, and a smaller effect is no cause. It is odds of 1.5 to 1.
inline constexpr double kLeastEffect = 0.4;

// −1 if the rival is the likelier, and otherwise 1. Times this, an effect favours the likelier one.
double direction_of(const Explanation& explanation);

// The indices of the one or two effects that stand out in `direction`, if any do.
std::vector<size_t> standing_out(std::span<const double> effects, double direction);

// As in "35 to 1 for «تضم»". With no rival, it is the word's probability.
std::string margin_text(const Strings& names, double margin);

// One sentence on what the model chose, and which words and heads matter most to that.
std::string verdict(const WordChoice& choice, const Explanation& explanation);

// The reasons not to take the verdict for a judgement of the words in this context.
Strings cautions(const WordChoice& choice, const Explanation& explanation);

}  // namespace intibah
