#include "train/ranks.h"

#include <gtest/gtest.h>

namespace intibah {
namespace {

ProcessorUsers processors(int count, int users) {
  ProcessorUsers all{};
  std::fill_n(all.begin(), count, users);
  return all;
}

TEST(Cores, RanksShareThoseThatTheyMayAllUseAndKeepThoseThatAreTheirOwn) {
  const auto core_of = [](int processor) { return processor % 16; };  // Two processors a core.
  EXPECT_EQ(share_of_cores(processors(32, 1), processors(32, 4), core_of), 4);
  EXPECT_EQ(share_of_cores(processors(12, 1), processors(12, 3), core_of), 4);
  EXPECT_EQ(share_of_cores(processors(16, 1), processors(16, 1), core_of), 16);
  EXPECT_EQ(share_of_cores(processors(8, 1), processors(16, 1), core_of), 8);
  EXPECT_EQ(share_of_cores(processors(2, 1), processors(2, 3), core_of), 1);
}

}  // namespace
}  // namespace intibah
