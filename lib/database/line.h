// One line of a log, to and from JSON.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "whet/database/record.h"

namespace whet {

/// How every line that whet writes begins. Quotes are escaped in strings, so no line contains it
/// anywhere else.
inline constexpr std::string_view line_start = R"({"format":"whet-log",)";

/// A line of a later version, or of a kind that this one does not know.
struct NewerLine {
  int version = 0;
};

enum class Damage : uint8_t {
  NotJson,
  NotOurs,  ///< JSON, but not of a log.
  BadField,
};

struct DamagedLine {
  Damage damage = Damage::NotJson;
  std::string reason;
};

struct Line {
  std::variant<WorkloadKey, Record, NewerLine, DamagedLine> content;
  /// Whether the line has fields that `content` lacks, so that printing it again would lose them.
  bool extended = false;
};

/// Records with the same target share it, if one parser has read them.
class LineParser {
 public:
  LineParser();
  LineParser(const LineParser&) = delete;
  LineParser& operator=(const LineParser&) = delete;
  ~LineParser();

  Line parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string to_json(const WorkloadKey& workload);

}  // namespace whet
