#include "journal.h"

#include <array>

#include "leaders.h"
#include "whet/database/lookup.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// They are tried before the other algorithms, which must not wait for long.
constexpr size_t most_seeds = 2;

std::optional<Trace> trace_of(const Record& record) {
  try {
    return parse_trace(record.trace);
  } catch (const UserError&) {
    return std::nullopt;
  }
}

}  // namespace

Journal::Journal(const Task& task, const Laboratory& laboratory, const TuneOptions& options)
    : key_(task.key),
      laboratory_(laboratory),
      options_(options),
      target_(std::make_shared<const Target>(options.target)) {}

std::vector<Journal::Entry> Journal::history() const {
  std::vector<Entry> entries;
  for (const Record* record : whet::history(laboratory_.database, hashes_of(key_),
                                            options_.equality, *target_, is_emulated())) {
    if (std::optional<Trace> trace = trace_of(*record)) {
      entries.push_back(
          {*std::move(trace), record->failure ? std::nullopt : std::optional(record->ratio)});
    }
  }
  return entries;
}

std::vector<Decisions> Journal::seeds() const {
  std::vector<Decisions> decisions;
  for (const Record* record : whet::seeds(laboratory_.database, key_, *target_, most_seeds)) {
    // One that gained nothing has only the formula's answers for its own sizes and machine.
    if (std::optional<Trace> trace =
            record->ratio < least_gain ? trace_of(*record) : std::nullopt) {
      decisions.push_back(std::move(trace->decisions));
    }
  }
  return decisions;
}

std::optional<std::string> Journal::standing_trace() const {
  const std::vector<Candidate> known =
      look_up(laboratory_.database, hashes_of(key_), options_.equality, *target_);
  return known.empty() ? std::nullopt : std::optional(known.front().record->trace);
}

void Journal::write_trial(const Proposal& proposal, const TrialResult& result) {
  laboratory_.keep(key_, record_of(proposal, result));
}

void Journal::write_verdict(const Proposal& winner, const Timing& timing) {
  Record record = record_of(winner, timing);
  record.confirmed = true;
  record.date = date_of_verdict(laboratory_.database, record.workload, options_.equality, *target_);
  laboratory_.keep(key_, std::move(record));
}

Record Journal::record_of(const Proposal& proposal, const TrialResult& result) const {
  Record record{.workload = hashes_of(key_),
                .target = target_,
                .trace = to_string(proposal.trace),
                .required = proposal.schedule.features(),
                .date = current_date(),
                .elapsed_s = Seconds(Clock::now() - options_.start).count(),
                .emulated = is_emulated()};
  for (const Intrinsic* intrinsic : proposal.schedule.intrinsics()) {
    record.intrinsics.emplace_back(intrinsic->name);
  }
  if (const auto* timing = std::get_if<Timing>(&result)) {
    record.latency_us = timing->latency_us;
    record.ratio = timing->ratio;
  } else {
    constexpr std::array causes{"crash", "timeout", "wrong"};
    const auto& [cause, message] = std::get<Fault>(result);
    record.failure = {causes[static_cast<size_t>(cause)], message};
  }
  return record;
}

}  // namespace whet
