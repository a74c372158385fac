#include "tests/cli/program.h"

namespace intibah {
namespace {

Words in_precision(const std::string& name) { return {"--precision", name}; }

Words one_step(const fs::path& run) {
  return {"train",    short_text(), "-o",           run,   "--steps",    "1",
          "--layers", "1",          "--vocab-size", "400", "--overwrite"};
}

using SixteenBits = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(Precision, SixteenBits, testing::Values("bfloat16", "int16"));

TEST_P(SixteenBits, LearnTheSameRepeatAndResumeExactlyAndScoreInFloat32) {
  const Scratch folder;
  const Words every_20{"--checkpoint-every", "20"};
  const json exact = json_of(training(folder / "exact", 40) + in_precision("float32"));
  const json rounded = json_of(training(folder / "run", 40) + in_precision(GetParam()) + every_20);
  EXPECT_NE(rounded["val_loss"], exact["val_loss"]);
  EXPECT_NEAR(rounded["val_bits_per_byte"], exact["val_bits_per_byte"], 0.005);
  EXPECT_NEAR(json_of({"eval", folder / "run"})["loss"], rounded["val_loss"], 1e-6);
  EXPECT_NEAR(metrics_of(folder / "run").back()["val_loss"], rounded["val_loss"], 1e-6);

  succeed({"train", "--config", folder / "run/config.toml", "-o", folder / "again"});
  fs::remove_all(checkpoint(folder / "again", 40));
  succeed({"train", "-o", folder / "again", "--resume"});
  EXPECT_TRUE(same_weights(checkpoint(folder / "again", 40), checkpoint(folder / "run", 40)));

  succeed(Words{"train", "-o", folder / "run", "--resume", "--steps", "41"} +
          in_precision("float32"));
  EXPECT_EQ(recorded(folder / "run", "precision"), "\"float32\"");
}

TEST(Precision, TheReferenceRefusesInt16AndResumesSuchARunInFloat32) {
  const Scratch folder;
  const Words int16 = one_step(folder / "run") + in_precision("int16"),
              reference{"--kernels", "reference"};
  EXPECT_THAT(run(int16 + reference), fails(2, "--kernels fused"));
  succeed(int16);
  EXPECT_THAT(
      succeed(Words{"train", "-o", folder / "run", "--resume", "--steps", "2"} + reference).err,
      HasSubstr("in float32"));
}

#ifdef __x86_64__
TEST(Precision, OnAvx2Int16IsChosenAndBfloat16DrawsAWarning) {
  const Scratch folder;
  const Launch avx2 = with_variables({"ATEN_CPU_CAPABILITY=avx2"});
  EXPECT_THAT(succeed(one_step(folder / "usual"), avx2).err, testing::Not(HasSubstr("slow")));
  EXPECT_EQ(recorded(folder / "usual", "precision"), "\"int16\"");
  EXPECT_THAT(succeed(one_step(folder / "asked") + in_precision("bfloat16"), avx2).err,
              HasSubstr("bfloat16 may be slow on this hardware. Try --precision int16"));
}
#endif

}  // namespace
}  // namespace intibah
