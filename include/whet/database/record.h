// One trial, as a tuning log remembers it.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "whet/support/hash.h"
#include "whet/target/target.h"
#include "whet/workload/workload.h"

namespace whet {

/// The version of the log format that this whet writes. It reads this one and all before it.
inline constexpr int log_format_version = 1;

/// When two tasks count as the same.
enum class Equality : uint8_t { Exact, Structure, Anchor };
inline constexpr std::array equalities{Equality::Exact, Equality::Structure, Equality::Anchor};

/// "exact", "structure" or "anchor".
std::string_view to_string(Equality equality);
/// Throws UserError.
Equality parse_equality(std::string_view name);

/// A WorkloadKey without its text.
struct WorkloadHashes {
  Hash structure;
  Hash exact;
  Hash anchor;

  const Hash& under(Equality equality) const;
  auto operator<=>(const WorkloadHashes&) const = default;
};

WorkloadHashes hashes_of(const WorkloadKey& key);

/// As many of a hash's digits as people need.
std::string abbreviate(const Hash& hash);

using Date = std::chrono::sys_time<std::chrono::microseconds>;

Date current_date();
/// RFC 3339 in UTC, as "2025-03-01T12:00:00.250000Z".
std::string format_date(Date date);
/// Reads RFC 3339, with any fraction of a second and any offset, in the years from 1970.
std::optional<Date> parse_date(std::string_view text);

struct Failure {
  std::string cause;  ///< One word, as "crash", "timeout" or "wrong".
  std::string message;

  auto operator<=>(const Failure&) const = default;
};

struct Record {
  WorkloadHashes workload;
  /// What the trace was compiled for and timed on, with the number of threads. Never null. It is
  /// shared because a log has many records and few targets.
  std::shared_ptr<const Target> target;

  std::string trace;
  Features required;  ///< What a target must have for the trace to apply.
  std::vector<std::string> intrinsics;

  double latency_us = 0;  ///< Positive, unless the trial failed.
  double ratio = 0;       ///< To the default schedule's time, in alternating runs: lower is better.
  Date date;
  double elapsed_s = 0;  ///< Since the tuning run began.

  /// Whether this is a verdict: the winner when a run re-timed its finalists against the default
  /// and the previous best.
  bool confirmed = false;
  bool emulated = false;
  std::optional<Failure> failure;
};

/// One JSON object, whose "workload" is the hash under `equality`. By default this is the record's
/// line in a log, without the newline.
std::string to_json(const Record& record, Equality equality = Equality::Structure);

}  // namespace whet
