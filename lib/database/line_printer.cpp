// Lines are printed directly: building a JSON document for each would dominate a merge.
#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <simdjson.h>

#include "line.h"

namespace whet {
namespace {

/// Appends the members of one JSON object to a text that has its opening brace.
class Members {
 public:
  explicit Members(std::string& text) : text_(text) {}

  /// `value` is a number or a truth value.
  template <typename Value>
  void plain(std::string_view name, Value value) {
    start(name);
    fmt::format_to(std::back_inserter(text_), "{}", value);
  }

  void text(std::string_view name, std::string_view value) {
    start(name);
    quote(value);
  }

  template <typename Strings>
  void texts(std::string_view name, const Strings& values) {
    start(name);
    text_ += '[';
    for (const std::string& value : values) {
      separate();
      quote(value);
    }
    text_ += ']';
  }

  void open(std::string_view name) {
    start(name);
    text_ += '{';
  }
  void close() { text_ += '}'; }

 private:
  void separate() {
    if (text_.back() != '{' && text_.back() != '[' && text_.back() != ',') {
      text_ += ',';
    }
  }

  void start(std::string_view name) {
    separate();
    text_.append("\"").append(name).append("\":");
  }

  void quote(std::string_view value) {
    // A dying worker's last words may be any bytes, and JSON is UTF-8.
    const bool is_text = simdjson::validate_utf8(value);
    const auto is_special = [&](unsigned char c) {
      return c < ' ' || c == '"' || c == '\\' || (c >= 0x80 && !is_text);
    };
    text_ += '"';
    while (!value.empty()) {
      const size_t run = std::ranges::find_if(value, is_special) - value.begin();
      text_ += value.substr(0, run);
      if (run < value.size()) {
        escape(value[run]);
      }
      value.remove_prefix(std::min(run + 1, value.size()));
    }
    text_ += '"';
  }

  void escape(unsigned char c) {
    switch (c) {
      case '\n': text_ += "\\n"; break;
      case '"': text_ += "\\\""; break;
      case '\\': text_ += "\\\\"; break;
      default: text_ += c < ' ' ? fmt::format("\\u{:04x}", c) : "?";
    }
  }

  std::string& text_;
};

void add_header(Members& members, std::string_view kind, const WorkloadHashes& hashes,
                Equality equality) {
  members.plain("version", log_format_version);
  members.text("kind", kind);
  members.text("workload", hashes.under(equality).hex());
  members.text("exact", hashes.exact.hex());
  members.text("anchor", hashes.anchor.hex());
}

void add_target(Members& members, const Target& target) {
  members.open("target");
  members.text("triple", target.triple);
  members.text("cpu", target.cpu);
  members.texts("features", target.features);
  if (!target.float_abi.empty()) {
    members.text("float_abi", target.float_abi);
  }
  if (!target.abi.empty()) {
    members.text("abi", target.abi);
  }
  members.text("model", target.model);
  members.texts("keys", target.keys);
  members.plain("threads", target.threads);
  members.close();
}

}  // namespace

std::string to_json(const WorkloadKey& workload) {
  std::string line(line_start);
  Members members(line);
  add_header(members, "workload", hashes_of(workload), Equality::Structure);
  members.text("text", workload.text);
  members.close();
  return line;
}

std::string to_json(const Record& record, Equality equality) {
  constexpr size_t room_for_fields = 1024;
  std::string line(line_start);
  line.reserve(room_for_fields + record.trace.size());
  Members members(line);
  add_header(members, "record", record.workload, equality);
  add_target(members, *record.target);
  if (record.failure) {
    members.open("failure");
    members.text("cause", record.failure->cause);
    members.text("message", record.failure->message);
    members.close();
  } else {
    members.plain("latency_us", record.latency_us);
    members.plain("ratio", record.ratio);
  }
  members.plain("confirmed", record.confirmed);
  members.plain("emulated", record.emulated);
  members.text("date", format_date(record.date));
  members.plain("elapsed_s", record.elapsed_s);
  members.texts("requires", record.required);
  members.texts("intrinsics", record.intrinsics);
  members.text("trace", record.trace);
  members.close();
  return line;
}

}  // namespace whet
