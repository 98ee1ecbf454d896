#include <cmath>
#include <limits>
#include <unordered_map>

#include <simdjson.h>

#include "line.h"
#include "whet/support/error.h"

namespace whet {
namespace {

namespace dom = simdjson::dom;

/// Typed access to an object's fields. A missing or ill-formed one is a UserError.
class Fields {
 public:
  explicit Fields(dom::object object) : object_(object) {}

  bool has(std::string_view name) const { return object_[name].error() == simdjson::SUCCESS; }
  bool all_read() const { return read_ == object_.size(); }

  template <typename Value>
  Value get(std::string_view name) {
    Value value{};
    check(object_[name].get(value) == simdjson::SUCCESS, name);
    ++read_;
    return value;
  }

  std::string text(std::string_view name) { return std::string(get<std::string_view>(name)); }

  template <typename Strings>
  Strings texts(std::string_view name) {
    Strings strings;
    for (const dom::element item : get<dom::array>(name)) {
      std::string_view value;
      check(item.get(value) == simdjson::SUCCESS, name);
      strings.insert(strings.end(), std::string(value));
    }
    return strings;
  }

  double positive(std::string_view name) {
    const auto value = get<double>(name);
    check(value > 0, name);
    return value;
  }

  /// Tools that rewrite JSON may turn 4 into 4.0.
  int count(std::string_view name, int most) {
    const double value = positive(name);
    check(value <= most && value == std::floor(value), name);
    return static_cast<int>(value);
  }

  /// `parse` takes the field's text to an optional value.
  template <typename Parse>
  auto parsed(std::string_view name, Parse parse) {
    const auto value = parse(get<std::string_view>(name));
    if (!value) {
      refuse(name);
    }
    return *value;
  }

  void check(bool valid, std::string_view name) const {
    if (!valid) {
      refuse(name);
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view name) const {
    throw UserError("\"{}\" is {}", name, has(name) ? "invalid" : "missing");
  }

  dom::object object_;
  size_t read_ = 0;
};

struct SharedTarget {
  std::shared_ptr<const Target> target;
  bool extended = false;
};

/// By the JSON text that they were read from.
using Targets = std::unordered_map<std::string, SharedTarget>;

SharedTarget read_target(Fields fields) {
  Target target;
  target.triple = fields.text("triple");
  target.cpu = fields.text("cpu");
  target.features = fields.texts<Features>("features");
  target.float_abi = fields.has("float_abi") ? fields.text("float_abi") : "";
  target.abi = fields.has("abi") ? fields.text("abi") : "";
  target.model = fields.text("model");
  target.keys = fields.texts<std::vector<std::string>>("keys");
  target.threads = fields.count("threads", max_threads);
  return {std::make_shared<const Target>(std::move(target)), !fields.all_read()};
}

const SharedTarget& share_target(dom::object object, Targets& known) {
  std::string json = simdjson::minify(object);
  const auto found = known.find(json);
  return found != known.end()
             ? found->second
             : known.emplace(std::move(json), read_target(Fields(object))).first->second;
}

WorkloadHashes read_hashes(Fields& fields) {
  return {fields.parsed("workload", Hash::parse), fields.parsed("exact", Hash::parse),
          fields.parsed("anchor", Hash::parse)};
}

Line read_workload(Fields& fields) {
  const WorkloadHashes hashes = read_hashes(fields);
  WorkloadKey key{fields.text("text"), hashes.exact, hashes.structure, hashes.anchor};
  return {std::move(key), !fields.all_read()};
}

Line read_record(Fields& fields, Targets& targets) {
  Record record;
  record.workload = read_hashes(fields);
  const SharedTarget& target = share_target(fields.get<dom::object>("target"), targets);
  record.target = target.target;
  bool extended = target.extended;
  if (fields.has("failure")) {
    Fields failure(fields.get<dom::object>("failure"));
    record.failure = {failure.text("cause"), failure.text("message")};
    extended |= !failure.all_read();
  } else {
    record.latency_us = fields.positive("latency_us");
    record.ratio = fields.positive("ratio");
  }
  record.confirmed = fields.get<bool>("confirmed");
  record.emulated = fields.get<bool>("emulated");
  record.date = fields.parsed("date", parse_date);
  record.elapsed_s = std::max(0.0, fields.get<double>("elapsed_s"));
  record.required = fields.texts<Features>("requires");
  record.intrinsics = fields.texts<std::vector<std::string>>("intrinsics");
  record.trace = fields.text("trace");
  return {std::move(record), extended || !fields.all_read()};
}

Line read_line(Fields fields, Targets& targets) {
  fields.text("format");
  const int version = fields.count("version", std::numeric_limits<int>::max());
  if (version <= log_format_version) {
    const auto kind = fields.get<std::string_view>("kind");
    if (kind == "record") {
      return read_record(fields, targets);
    }
    if (kind == "workload") {
      return read_workload(fields);
    }
  }
  return {NewerLine{version}};
}

}  // namespace

struct LineParser::State {
  dom::parser json;
  Targets targets;
};

LineParser::LineParser() : state_(std::make_unique<State>()) {}
LineParser::~LineParser() = default;

Line LineParser::parse(std::string_view text) {
  dom::element root;
  if (state_->json.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    return {DamagedLine{Damage::NotJson, "it is cut short or is not JSON"}};
  }
  dom::object object;
  std::string_view format;
  if (root.get(object) != simdjson::SUCCESS || object["format"].get(format) != simdjson::SUCCESS ||
      format != "whet-log") {
    return {DamagedLine{Damage::NotOurs, R"(it lacks "format":"whet-log")"}};
  }
  try {
    return read_line(Fields(object), state_->targets);
  } catch (const UserError& error) {
    return {DamagedLine{Damage::BadField, error.what()}};
  }
}

}  // namespace whet
