// Workloads and records that are made up, since logs treat texts and traces as opaque.
#pragma once

#include <string>
#include <vector>

#include "testing.h"
#include "whet/database/database.h"
#include "whet/database/writer.h"

namespace whet::testing {

inline const std::string vnni = "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake";
inline const std::string avx2 = "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell";
inline const std::string arm = "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a76";

/// A dot product of `depth` elements, followed by `epilogue`.
inline WorkloadKey dot(int depth = 64, const std::string& epilogue = "relu",
                       const std::string& weights = "") {
  const std::string anchor = fmt::format(
      "in0: i8[{0}]\nconst0: i8[{0}]\nstage0: i32[] = sum[{0}] mul(in0[r0], const0[r0])\n", depth);
  const std::string text = anchor + fmt::format("stage1: i32[] = {}(stage0[])\n", epilogue);
  return {text, Hash::of(text + "=" + weights), Hash::of(text), Hash::of(anchor)};
}

/// A builder of records, whose defaults make an ordinary trial.
struct Trial {
  std::string trace;
  std::string target = avx2;
  double ratio = 1;
  int second = 0;
  bool confirmed = false;
  bool emulated = false;
  Features required;
  std::string failure;
  WorkloadKey workload = dot();

  Record record() const {
    Record made{.workload = hashes_of(workload),
                .target = std::make_shared<const Target>(parse_target(target)),
                .trace = trace,
                .required = required,
                .latency_us = 10 * ratio,
                .ratio = ratio,
                .date = Date(std::chrono::seconds(1'700'000'000 + second)),
                .confirmed = confirmed,
                .emulated = emulated};
    if (!failure.empty()) {
      made.failure = {failure, "details"};
    }
    return made;
  }
};

inline Database database_of(const std::vector<Trial>& trials) {
  Database database;
  for (const Trial& trial : trials) {
    database.add(trial.workload);
    database.add(trial.record());
  }
  return database;
}

inline std::filesystem::path append_to(const std::filesystem::path& log,
                                       const std::vector<Trial>& trials) {
  LogWriter writer(log);
  for (const Trial& trial : trials) {
    writer.append(trial.workload, trial.record());
  }
  return log;
}

inline Database load(const std::filesystem::path& log) {
  return Database(std::vector{log});
}

using Traces = std::vector<std::string>;

inline Traces traces_of(const Records& records) {
  Traces traces;
  for (const Record* record : records) {
    traces.push_back(record->trace);
  }
  return traces;
}

inline Traces traces_in(const std::filesystem::path& log) {
  const Database database = load(log);
  Traces traces;
  for (const Record& record : database.records()) {
    traces.push_back(record.trace);
  }
  return traces;
}

}  // namespace whet::testing
