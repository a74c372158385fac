#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#ifdef __linux__
#include <linux/capability.h>
#include <sys/prctl.h>
#endif

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/terminal.h"
#include "tests/scratch.h"

// Runs the real program, as a user would.
namespace intibah {

using Words = std::vector<std::string>;
using nlohmann::json;
using testing::HasSubstr;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Outcome {
  int status;  // Negative for death by a signal.
  std::string out, err;
};

inline std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << "status " << outcome.status << ", " << outcome.err;
}

MATCHER_P2(fails, status, message, "") {
  return arg.status == status &&
         arg.err.find(message, arg.err.find("error: ")) != std::string::npos;
}

struct Launch {
  std::string input;
  rlim_t largest_file = RLIM_INFINITY;
  Words launcher;
};

// Each is NAME=VALUE, or another argument of `env`.
inline Launch with_variables(const Words& variables) {
  return {.launcher = Words{"/usr/bin/env"} + variables};
}

class Process {
 public:
  explicit Process(const Words& arguments, const Launch& launch = {}) {
    Words words = launch.launcher + Words{PROGRAM} + arguments;
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    const Descriptor in(streams_.write("in", launch.input), O_RDONLY);
    const Descriptor out(streams_ / "out", O_WRONLY | O_CREAT),
        err(streams_ / "err", O_WRONLY | O_CREAT);
    id_ = fork();
    if (id_ != 0) return;
    for (int target = 0; const Descriptor* file : {&in, &out, &err}) dup2(file->get(), target++);
    const rlimit limit{launch.largest_file, launch.largest_file};
    setrlimit(RLIMIT_FSIZE, &limit);
#ifdef __linux__
    prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);  // So that permissions bind root too.
#endif
    setenv("OMP_NUM_THREADS", "1", 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);  // The tests expect the CPU's very numbers.
    alarm(300);                             // It outlasts the exec, and ends a program that hangs.
    execv(pointers[0], pointers.data());
    _exit(127);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    send(SIGKILL);
    reap(0);
  }

  pid_t id() const { return id_; }
  void send(int signal) const {
    if (!ended_) kill(id_, signal);
  }
  // Returns false if the program ended first.
  bool runs_until(const std::function<bool()>& condition) {
    while (!reap(WNOHANG) && !condition())
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    return !ended_;
  }
  Outcome wait() {
    reap(0);
    return {WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_),
            read_file(streams_ / "out"), read_file(streams_ / "err")};
  }

 private:
  bool reap(int flags) { return ended_ = ended_ || waitpid(id_, &status_, flags) == id_; }

  Scratch streams_;
  pid_t id_;
  int status_ = 0;
  bool ended_ = false;
};

inline Outcome run(const Words& arguments, const Launch& launch = {}) {
  return Process(arguments, launch).wait();
}

inline Outcome succeed(const Words& arguments, const Launch& launch = {}) {
  Outcome outcome = run(arguments, launch);
  if (outcome.status != 0) throw std::runtime_error(arguments[0] + " failed: " + outcome.err);
  return outcome;
}

inline json json_of(const Words& arguments, const Launch& launch = {}) {
  return json::parse(succeed(arguments + Words{"--json"}, launch).out);
}

inline constexpr const char* kAllStories = SOURCE_DIR "/data/stories";

inline std::string stories(const std::string& name) {
  return SOURCE_DIR "/data/stories/" + name + ".txt";
}

// About 20 KB of stories, made once.
inline std::string short_text() {
  static const Scratch folder;
  static const std::string all = read_file(stories("animals"));
  static const std::string path = folder.write("قصص.txt", all.substr(0, all.find("\n\n", 20000)));
  return path;
}

// A model small enough to train in a moment, and with the same numbers on any processor.
inline Words training(const fs::path& run, int steps, const std::string& text = short_text()) {
  return {"train",       text,     "-o",           run,   "--steps",      std::to_string(steps),
          "--layers",    "2",      "--width",      "32",  "--heads",      "2",
          "--context",   "32",     "--vocab-size", "400", "--batch-size", "4",
          "--precision", "float32"};
}

// Shared by the tests that only read it.
inline fs::path trained_run() {
  static const Scratch folder;
  static const Outcome made =
      succeed(training(folder / "run", 200) + Words{"--checkpoint-every", "100"});
  return folder / "run";
}

inline std::vector<json> metrics_of(const fs::path& run) {
  std::vector<json> lines;
  std::istringstream text(read_file(run / "metrics.jsonl"));
  for (std::string line; std::getline(text, line);) lines.push_back(json::parse(line));
  return lines;
}

// The line of a run's config that sets `name`, without the name.
inline std::string recorded(const fs::path& run, const std::string& name) {
  const std::string config = read_file(run / "config.toml"), key = "\n" + name + " = ";
  const size_t start = config.find(key) + key.size();
  return config.substr(start, config.find('\n', start) - start);
}

inline fs::path checkpoint(const fs::path& run, int step) {
  return run / std::format("checkpoints/step-{:06}", step);
}

inline bool same_weights(const fs::path& first, const fs::path& second) {
  return read_file(first / "model.safetensors") == read_file(second / "model.safetensors");
}

}  // namespace intibah
