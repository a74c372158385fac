#include <sched.h>

#include <fstream>
#include <set>

#include "tests/cli/program.h"

namespace intibah {
namespace {

Launch on_ranks(int count) {
  return {.launcher = {MPIRUN, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                       "--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca",
                       "btl_tcp_if_include", "127.0.0.1/8", "-np", std::to_string(count)}};
}

// Five sequences a step, which two or three ranks cannot share evenly.
Words shared_run(const fs::path& path, int steps) {
  return training(path, steps) +
         Words{"--batch-size", "5", "--dropout", "0.1", "--checkpoint-every", "10", "--resume"};
}

void expect_two_to_match_one_and_resume_as_three(const Words& recipe) {
  const Scratch folder;
  const json alone = json_of(shared_run(folder / "one", 20) + recipe);
  const auto expect_same = [&](int ranks) {
    const json together = json_of(shared_run(folder / "many", 20) + recipe, on_ranks(ranks));
    EXPECT_NEAR(together["val_loss"], alone["val_loss"], 1e-4);
    const auto actual = metrics_of(folder / "many"), expected = metrics_of(folder / "one");
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_NEAR(actual[i]["loss"], expected[i]["loss"], 1e-4) << i;
  };
  expect_same(2);
  fs::remove_all(checkpoint(folder / "many", 20));
  expect_same(3);
}

TEST(Ranks, TwoMatchOneAndResumeAsThree) { expect_two_to_match_one_and_resume_as_three({}); }

TEST(Ranks, TwoMatchOneWithTheControlsOfAnExperiment) {
  expect_two_to_match_one_and_resume_as_three({"--softmax", "full", "--optimizer", "adamw"});
}

TEST(Ranks, TwoMatchOneWithCountFeatures) {
  expect_two_to_match_one_and_resume_as_three({"--rows", "counts"});
}

TEST(Ranks, WhoseThreadsSplitTheWorkDifferentlyMatchOne) {
  // Of three sequences, the first rank's threads share one, and the second's have one each.
  expect_two_to_match_one_and_resume_as_three({"--threads", "2", "--batch-size", "3"});
}

TEST(Ranks, ALoneOneTrainsAndFailsAsAPlainProcessDoes) {
  const Scratch folder;
  EXPECT_EQ(json_of(training(folder / "run", 2), on_ranks(1))["steps"], 2);
  EXPECT_THAT(run(training(folder / "run", 2), on_ranks(1)), fails(1, "already holds a run"));
}

TEST(Ranks, EndATimedRunTogether) {
  const Scratch folder;
  // A rank that went by its own clock would leave the other waiting for its gradients.
  const json summary =
      json_of({"train", short_text(), "-o", folder / "run", "--minutes", "0.005", "--layers", "1",
               "--width", "32", "--context", "32", "--batch-size", "5"},
              on_ranks(2));
  EXPECT_EQ(metrics_of(folder / "run").back()["step"], summary["steps"]);
  EXPECT_NEAR(json_of({"eval", folder / "run"})["loss"], summary["val_loss"], 1e-5);
}

TEST(Ranks, EachGetASequenceOfLittleText) {
  const Scratch folder;
  const std::string text = read_file(short_text());
  const Words train{"train", folder.write("little.txt", text.substr(0, text.find("\n\n", 2000)))};
  succeed(train + Words{"-o", folder / "one"});
  succeed(train + Words{"-o", folder / "two"}, on_ranks(2));
  EXPECT_THAT(read_file(folder / "one/config.toml"), HasSubstr("\nbatch-size = 1\n"));
  EXPECT_THAT(read_file(folder / "two/config.toml"), HasSubstr("\nbatch-size = 2\n"));
}

TEST(Ranks, Sigusr1ToMpirunSavesTheStepThatTheyReached) {
  const Scratch folder;
  const fs::path path = folder / "run";
  Process job(training(path, 1'000'000) + Words{"--checkpoint-every", "1000000"}, on_ranks(2));
  ASSERT_TRUE(job.runs_until(
      [&] { return fs::exists(path / "metrics.jsonl") && !fs::is_empty(path / "metrics.jsonl"); }));
  job.send(SIGUSR1);
  const Outcome outcome = job.wait();
  EXPECT_EQ(outcome.status, 128 + SIGUSR1);
  EXPECT_THAT(outcome.err, HasSubstr("Stopped and saved"));
  EXPECT_TRUE(fs::exists(checkpoint(path, metrics_of(path).back()["step"])));
}

TEST(Ranks, ALauncherThatTheLibraryCannotJoinIsRefused) {
  const Scratch folder;
  EXPECT_THAT(run(training(folder / "run", 1), with_variables({"PMI_RANK=1", "PMI_SIZE=2"})),
              fails(1, "srun --mpi=pmix"));
  EXPECT_FALSE(fs::exists(folder / "run"));
}

#ifdef __linux__  // Only there can a process be bound, or its children be listed.
TEST(Ranks, TakeTheCoresThatTheyAreGivenAndNameABindingThatLeavesSomeIdle) {
  const Scratch folder;
  const auto said = [&](const std::string& binding, const Words& variables = {}) {
    Launch launch = with_variables(Words{"-u", "OMP_NUM_THREADS"} + variables);
    if (!binding.empty()) {
      launch.launcher = launch.launcher + on_ranks(1).launcher;
      std::ranges::replace(launch.launcher, std::string("none"), binding);
    }
    return succeed(training(folder / "run", 1) + Words{"--overwrite"}, launch).err;
  };
  cpu_set_t mine;
  ASSERT_EQ(sched_getaffinity(0, sizeof(mine), &mine), 0);
  const std::string bound = said("hwthread"), free = said("none");
  EXPECT_THAT(bound, HasSubstr("on 1 CPU thread "));
  EXPECT_EQ(bound.find("--bind-to none") != std::string::npos, CPU_COUNT(&mine) > 1) << bound;
  EXPECT_THAT(free, testing::Not(HasSubstr("--bind-to none")));
  std::set<std::string> cores;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (!CPU_ISSET(processor, &mine)) continue;
    std::string siblings = std::to_string(processor);
    std::ifstream(
        std::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor)) >>
        siblings;
    cores.insert(siblings);
  }
  // Under a CPU quota, a plain process takes fewer threads than there are cores, and so must a
  // rank.
  const auto threads_in = [](const std::string& text) {
    return std::stoul(text.substr(text.find("sequences on ") + 13));
  };
  EXPECT_EQ(threads_in(free), std::min(cores.size(), threads_in(said(""))));
  EXPECT_THAT(said("", {"SLURM_CPUS_PER_TASK=1"}), HasSubstr("on 1 CPU thread "));
  EXPECT_THAT(said("", {"taskset", "-c", std::to_string(sched_getcpu())}),
              HasSubstr("on 1 CPU thread "));
}

TEST(Ranks, ADeadOneEndsTheJobAndLeavesTheLastCheckpoint) {
  const Scratch folder;
  const fs::path path = folder / "run";
  Process job(shared_run(path, 1'000'000), on_ranks(2));
  ASSERT_TRUE(job.runs_until([&] { return fs::exists(path / "model/model.safetensors"); }));
  pid_t first = 0, second = 0;
  ASSERT_TRUE(std::ifstream(std::format("/proc/{0}/task/{0}/children", job.id())) >> first >>
              second);
  kill(second, SIGKILL);
  EXPECT_NE(job.wait().status, 0);

  const size_t reached = metrics_of(path).size();
  Process resumed(shared_run(path, 1'000'000));
  ASSERT_TRUE(
      resumed.runs_until([&] { return fs::exists(checkpoint(path, reached / 10 * 10 + 10)); }));
  resumed.send(SIGTERM);
  EXPECT_THAT(resumed.wait().err,
              testing::AllOf(testing::Not(HasSubstr("damaged")), HasSubstr("Going on from step")));
}
#endif

}  // namespace
}  // namespace intibah
