// Each passage gets a rank from 0 to 1, which is a hash of its start. Those of the lowest
// ranks are held out. More text only lowers the bar, so no passage moves from training to
// validation.
#include <absl/strings/strip.h>

#include "base/hash.h"
#include "data/corpus.h"
#include "data/repeats.h"

namespace intibah {
namespace {

constexpr double kShare = 0.04, kMostBytes = 1e6;
// Long passages, which are mostly whole documents, are the fairer test. Short ones are added only
// if the long ones come to less than kEnoughBytes, as they do in little text.
constexpr size_t kLongPassage = 32768, kShortPassage = 1024, kEnoughBytes = 4096;

// Cuts `text` before some sentences, into passages of about `usual` bytes. A hash of each sentence
// decides, so the cuts stay where they are when other text changes.
std::vector<std::string_view> passages_of(std::string_view text, size_t usual) {
  std::vector<std::string_view> passages;
  for (size_t end = 0; !text.empty();) {
    const std::string_view sentence =
        first_sentence(text.substr(end), std::min(usual, kShortPassage));
    const bool cut = to_unit_interval(mix(1, checksum(sentence))) * usual < sentence.size();
    if (sentence.empty() || (end > 0 && cut) || end > 4 * usual) {
      passages.push_back(text.substr(0, end));
      text.remove_prefix(end);
      end = 0;
    } else {
      end += sentence.size();
    }
  }
  return passages;
}

double rank_of(std::string_view passage) {
  return to_unit_interval(checksum(passage.substr(0, 2048)));
}

// Text that is cut from a part at `begin` opens a document, without the space before its sentence.
std::string cut_at(size_t begin, std::string_view text) {
  return std::string(begin > 0 ? absl::StripPrefix(text, " ") : text);
}

}  // namespace

std::vector<HeldOut> choose_validation(int64_t text_bytes,
                                       const std::function<void(const VisitPart&)>& for_each_part,
                                       bool are_rows) {
  const double bar = std::min(kShare, kMostBytes / text_bytes);
  const auto wanted = static_cast<size_t>(kShare * text_bytes);
  // By rank, so that only the first copy of a refrain is held out.
  std::map<double, HeldOut> chosen, shorter;
  size_t bytes = 0;
  int64_t number = 0;
  for_each_part([&](const Part& part) {
    const auto add = [&](std::map<double, HeldOut>& passages, std::string_view text) {
      return passages
          .try_emplace(rank_of(text), number, text.data() - part.text.data(), std::string(text))
          .second;
    };
    const bool stays_whole =
        are_rows && part.text.size() < std::min<size_t>(kLongPassage, text_bytes / 2);
    const auto cut = [&](std::string_view text, size_t usual) {
      return stays_whole ? std::vector{text} : passages_of(text, usual);
    };
    for (const std::string_view passage : cut(part.text, kLongPassage)) {
      // Where a long document's next part starts depends on the text before it.
      if (!part.opens_document && passage.data() == part.text.data() && bytes > 0) continue;
      // A long passage that a small corpus learnt would be held out once the corpus had grown. So
      // it is held out from the start, unless that would take half of the text.
      if (rank_of(passage) < bar && std::ssize(passage) < text_bytes / 2) {
        if (add(chosen, passage)) bytes += passage.size();
      } else if (bytes < kEnoughBytes) {
        for (const std::string_view text :
             cut(passage, std::clamp<size_t>(wanted, 16, kShortPassage)))
          add(shorter, text);
      }
    }
    ++number;
  });
  if (bytes >= kEnoughBytes) shorter.clear();
  for (auto& [rank, passage] : shorter) {
    if (rank >= bar && bytes >= std::min(wanted, kShortPassage)) break;
    bytes += passage.text.size();
    chosen.try_emplace(rank, std::move(passage));
  }

  std::vector<HeldOut> held_out;
  held_out.reserve(chosen.size());
  for (auto& [rank, passage] : chosen) held_out.push_back(std::move(passage));
  std::ranges::sort(held_out, {},
                    [](const HeldOut& one) { return std::pair(one.part, one.begin); });
  return held_out;
}

void split_off_validation(Corpus& corpus, const PrepareSettings& settings) {
  const ForEachPart whole = corpus.for_each_training_part;
  const std::vector<HeldOut> held_out = choose_validation(
      corpus.bytes, std::bind_front(whole, "Splitting"), settings.has_rows_of_fields());
  for (const HeldOut& passage : held_out)
    corpus.validation.push_back({cut_at(passage.begin, passage.text)});

  corpus.for_each_training_part = [=](std::string_view stage, const VisitPart& visit) {
    WithoutEmptyParts hand_on(visit);
    auto next = held_out.begin();
    int64_t number = 0;
    whole(stage, [&](const Part& part) {
      const std::string_view text = part.text;
      size_t done = 0;
      bool opens_document = part.opens_document;
      for (; next != held_out.end() && next->part == number; ++next) {
        hand_on({cut_at(done, text.substr(done, next->begin - done)), opens_document});
        done = next->begin + next->text.size();
        opens_document = true;  // What follows a passage that is held out is a new document.
      }
      hand_on({cut_at(done, text.substr(done)), opens_document});
      ++number;
    });
  };
}

}  // namespace intibah
