#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "model/fast/kernels/kernels.h"

namespace intibah {

// Runs `check` once with the kernels held to each instruction set that this machine has.
template <typename Check>
void on_each_instruction_set(const Check& check) {
#ifdef HWY_COMPILE_ONLY_STATIC  // The build for another processor has one set, and no libhwy.
  std::cout << "On " << hwy::TargetName(HWY_STATIC_TARGET) << ".\n";
  check();
#else
  const auto targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_FALSE(targets.empty());
  for (const int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  if (std::exchange(kernels::use_avx_vnni, false)) {
    SCOPED_TRACE("AVX2 without VNNI");
    hwy::SetSupportedTargetsForTest(HWY_AVX2);
    check();
    kernels::use_avx_vnni = true;
  }
  hwy::SetSupportedTargetsForTest(0);
#endif
}

}  // namespace intibah
