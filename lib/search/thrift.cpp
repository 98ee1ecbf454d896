#include "whet/search/thrift.h"

#include <algorithm>

namespace whet {
namespace {

/// The answers to one of the rules' questions that are thrifty enough.
struct Saving {
  Thrift from;
  std::string_view question;
  Interval answers;
};

constexpr auto savings = std::to_array<Saving>({
    {Thrift::Weights, "winograd", {0, 0}},
    {Thrift::Weights, "widened", {0, 0}},
    {Thrift::Strips, "line_buffers", {1, 1}},
    {Thrift::Strips, "depth", {1, max_elements}},
    {Thrift::Tiles, "depth", {2, max_elements}},
    {Thrift::Copies, "caching", {0, 0}},
    {Thrift::Copies, "wide_input", {0, 0}},
    {Thrift::Copies, "slices", {1, 1}},
    {Thrift::Copies, "collected", {0, 0}},
    {Thrift::Code, "padded", {1, 1}},
    {Thrift::Code, "unrolled", {0, 0}},
    {Thrift::Code, "unroll", {1, 1}},
    {Thrift::Code, "rows", {1, 2}},
    {Thrift::Code, "vectors", {1, 2}},
    {Thrift::Code, "layers", {1, 1}},
});

}  // namespace

Decisions made_thrifty(Decisions decisions, Thrift thrift) {
  for (auto& [name, answer] : decisions) {
    const std::string_view question = std::string_view(name).substr(name.rfind('.') + 1);
    for (const Saving& saving : savings) {
      if (saving.question == question && saving.from <= thrift) {
        answer = std::clamp(answer, saving.answers.min, saving.answers.max);
      }
    }
  }
  return decisions;
}

}  // namespace whet
