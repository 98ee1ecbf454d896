#include "alternative_check.h"

#include <set>

#include "samples.h"
#include "whet/measure/compare.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// Empty if the two sides agree, or if these inputs hold an index that is out of range.
std::string fault_in(const Alternative& alternative, const Inputs& inputs,
                     const Deadline& deadline) {
  std::vector<Tensor> expected;
  try {
    expected = evaluate(alternative.before, inputs, deadline);
  } catch (const UserError&) {
    return "";
  }
  const std::vector<Tensor> got = evaluate(alternative.after, inputs, deadline);
  for (size_t i = 0; i < got.size(); ++i) {
    const Difference difference = compare(got[i], expected[i], {.sets_outliers_apart = true});
    if (!difference.fault.empty()) {
      return fmt::format("'{}' changes the result of {}: {}", alternative.kind,
                         alternative.before.outputs[i].name, difference.fault);
    }
  }
  return "";
}

}  // namespace

std::string fault_in_alternatives(const Variant& variant, const Deadline& deadline) {
  std::set<Hash> passed;
  for (const Alternative& alternative : variant.taken) {
    if (passed.insert(alternative.key().exact).second) {
      std::string fault =
          fault_in(alternative, sample_inputs(alternative.before).front(), deadline);
      if (!fault.empty()) {
        return fault;
      }
    }
  }
  return "";
}

}  // namespace whet
