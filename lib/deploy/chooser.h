#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "whet/deploy/build.h"

namespace whet {

/// Chooses the schedule of one assignment of a variant of the model.
class Chooser {
 public:
  /// Takes no trace that is `rejected`, and none that is less thrifty than is asked.
  Chooser(const Assignment& assignment, const Model& model, const Source& source,
          const Deadline& deadline, Thrift thrift = Thrift::None,
          std::set<std::string> rejected = {});

  const Selection& selection() const { return selection_; }
  Implementation implementation() &&;

 private:
  using Adaptation = std::function<Trace(Trace)>;

  const Task& task() const { return assignment_.task; }
  std::vector<Candidate> records_of(const Task& any) const;
  bool borrow_from(const Task& origin);
  bool take_any(std::span<const Candidate> candidates, const Adaptation& adapt);
  bool take(const Candidate& candidate, const Adaptation& adapt);
  Kernel lower_trace(const Trace& trace) const;
  std::string why_no_record(bool has_candidates) const;

  const Assignment& assignment_;
  const Source& source_;
  Deadline deadline_;
  Selection selection_;
  std::optional<Kernel> kernel_;  ///< Of the record that was taken.
};

}  // namespace whet
