#include "model/fast/machine.h"

#include "tests/instruction_sets.h"
#include "tests/scratch.h"

namespace intibah {
namespace {

TEST(Precision, IsByDefaultOneThatOutrunsFloat32AndNeverInTheReference) {
  on_each_instruction_set([] {
    const Machine fused;
    const bool any =
        outruns_float32(fused, Precision::int16) || outruns_float32(fused, Precision::bfloat16);
    EXPECT_EQ(outruns_float32(fused, default_precision(fused)), any);
    EXPECT_EQ(default_precision({.backend = {Kernels::reference}}), Precision::float32);
  });
}

}  // namespace
}  // namespace intibah
