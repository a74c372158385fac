#pragma once

#include <array>
#include <random>

#include "data/prepare.h"
#include "tests/data/reading.h"

namespace intibah {

// A line of made-up words that is long enough to count as a repeat, and never is one by chance.
inline std::string random_line(std::mt19937& random) {
  static constexpr std::array kSyllables{"سم", "رد", "كتب", "نور", "قل", "جمل", "عين", "حب"};
  std::string line;
  for (int i = 0; i < 24; ++i) {
    line.append(i > 0 && i % 2 == 0 ? " " : "") += kSyllables[random() % kSyllables.size()];
  }
  return line;
}

// A test that prepares files into `folder`.
class Preparing : public Reading {
 protected:
  Preparing() { settings.vocab_size = 320; }

  // New lines, each followed by `ending`: documents, unless it is a single newline.
  std::string lines(int count, std::string_view ending = "\n\n") {
    std::string text;
    while (count-- > 0) text += random_line(random_) += ending;
    return text;
  }

  PrepareReport run() const { return prepare(settings, folder, progress); }

  PrepareReport run(std::string_view text) {
    settings.paths = {scratch.write("a.txt", text)};
    return run();
  }

  // The documents in "train.tokens" or "val.tokens".
  Texts stored(const char* name) const {
    const Tokenizer tokenizer = Tokenizer::load(folder / "tokenizer");
    const TokenFile ids(folder / name);
    Texts texts;
    StreamDecoder decoder(tokenizer);
    for (int64_t i = 0; i < ids.size(); ++i) {
      if (ids[i] == kStartToken) texts.emplace_back();
      texts.at(texts.size() - 1) += decoder.push(ids[i]);
    }
    return texts;
  }

  fs::path folder = scratch / "data";
  PrepareSettings settings;
  OnProgress progress = [](std::string_view, double) {};

 private:
  std::mt19937 random_{1};
};

}  // namespace intibah
