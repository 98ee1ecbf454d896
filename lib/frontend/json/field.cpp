#include "json/field.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "model_limits.h"
#include "whet/support/text.h"

namespace whet::json {
namespace {

using Json = nlohmann::json;

std::string member_place(const std::string& parent, const std::string& key) {
  return parent.empty() ? key : parent + "." + key;
}

/// A first pass that builds nothing, and finds what the library would let through.
class Inspector : public Json::json_sax_t {
 public:
  bool null() override { return count_value(); }
  bool boolean(bool /*value*/) override { return count_value(); }
  bool number_integer(int64_t /*value*/) override { return count_value(); }
  bool number_unsigned(uint64_t /*value*/) override { return count_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return count_value();
  }
  bool string(std::string& /*value*/) override { return count_value(); }
  bool binary(binary_t& /*value*/) override { return count_value(); }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& name) override {
    levels_.back().key = name;
    if (!levels_.back().keys.insert(name).second) {
      throw UserError("{}: the key is given twice", place());
    }
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& token,
                   const Json::exception& error) override {
    constexpr size_t longest = 240;
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);  // The library's own code for the error.
    const bool after_comma = message.find("unexpected ']'") != std::string_view::npos ||
                             message.find("unexpected '}'; expected s") != std::string_view::npos;
    const bool quoted = token.ends_with('\'') || token.ends_with('\xe2');
    throw UserError("the JSON is not valid: {}{}{}", message.substr(0, longest),
                    after_comma ? "\n  the last entry of a list or object takes no comma" : "",
                    quoted ? "\n  texts go between plain double quotes" : "");
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    int64_t values = 0;
  };

  std::string place() const {
    std::string path;
    for (const Level& level : levels_) {
      path = level.keys.empty() ? fmt::format("{}[{}]", path, level.values)
                                : member_place(path, level.key);
    }
    return path;
  }

  bool count_value() {
    if (!levels_.empty()) {
      ++levels_.back().values;
    }
    return true;
  }

  bool enter() {
    if (std::ssize(levels_) == max_description_nesting) {
      throw UserError("{}: the nesting is deeper than the limit of {}", place(),
                      max_description_nesting);
    }
    levels_.emplace_back();
    return true;
  }

  bool leave() {
    levels_.pop_back();
    return count_value();
  }

  std::vector<Level> levels_;
};

/// Also one written as 3.0, as some programs write every number.
bool is_integer(const Json& value) {
  return value.is_number() && std::abs(value.get<double>()) <= 0x1p53 &&
         std::trunc(value.get<double>()) == value.get<double>();
}

bool append_numbers(const Json& value, std::span<const int64_t> shape,
                    std::vector<double>& numbers) {
  if (!shape.empty()) {
    return value.is_array() && std::ssize(value) == shape[0] &&
           std::all_of(value.begin(), value.end(), [&](const Json& part) {
             return append_numbers(part, shape.subspan(1), numbers);
           });
  }
  if (value.is_boolean()) {
    numbers.push_back(value.get<bool>() ? 1 : 0);
  } else if (value.is_number()) {
    numbers.push_back(value.get<double>());
  }
  return value.is_boolean() || value.is_number();
}

}  // namespace

Field Field::parse(std::string_view text) {
  check_limit(text.size(), max_description_bytes, "bytes of JSON");
  if (const size_t offset = text.find('\0'); offset != std::string_view::npos) {
    throw UserError("byte {} is zero, so the JSON is corrupt or not UTF-8", offset);
  }
  constexpr bool allow_comments = true;
  Inspector inspector;
  Json::sax_parse(text, &inspector, Json::input_format_t::json, true, allow_comments);
  return {std::make_shared<Json>(Json::parse(text, nullptr, true, allow_comments)), ""};
}

void Field::fail(std::string_view problem) const {
  throw UserError("{}: {}", place_.empty() ? "the top level" : place_, problem);
}

void Field::expect(bool holds, std::string_view kind) const {
  if (!holds) {
    const std::string found = value_->is_array()    ? "a list"
                              : value_->is_object() ? "an object"
                                                    : value_->dump().substr(0, 60);
    fail(fmt::format("expected {}, but found {}", kind, found));
  }
}

bool Field::is_null() const {
  return value_->is_null();
}

bool Field::is_number() const {
  return value_->is_number();
}

bool Field::is_text() const {
  return value_->is_string();
}

bool Field::is_list() const {
  return value_->is_array();
}

bool Field::is_object() const {
  return value_->is_object();
}

const std::string& Field::text() const {
  expect(is_text(), "a text");
  return value_->get_ref<const std::string&>();
}

int64_t Field::integer() const {
  expect(is_integer(*value_), is_number() ? "an integer, no larger than 2^53" : "an integer");
  return value_->get<int64_t>();
}

double Field::number() const {
  expect(is_number(), "a number");
  return value_->get<double>();
}

std::vector<Field> Field::list() const {
  expect(value_->is_array(), "a list");
  std::vector<Field> fields;
  for (const Json& element : *value_) {
    fields.push_back({{value_, &element}, fmt::format("{}[{}]", place_, fields.size())});
  }
  return fields;
}

std::vector<Field> Field::one_or_more() const {
  return value_->is_array() ? list() : std::vector{*this};
}

NumberArray Field::numbers() const {
  NumberArray array;
  const Json* part = value_.get();
  while (part != nullptr && part->is_array()) {
    array.shape.push_back(std::ssize(*part));
    part = part->empty() ? nullptr : &part->front();
  }
  if (!append_numbers(*value_, array.shape, array.numbers)) {
    fail("expected only numbers, in lists that are equally long at each depth");
  }
  return array;
}

Attribute Field::attribute() const {
  if (value_->is_boolean()) {
    return value_->get<bool>();
  }
  if (is_text()) {
    return text();
  }
  // An integer that is too large is refused as such, rather than taken for a real.
  const auto means_integer = [](const Json& value) {
    return value.is_number_integer() || is_integer(value);
  };
  if (!value_->is_array()) {
    return means_integer(*value_) ? Attribute(integer()) : Attribute(number());
  }
  if (std::all_of(value_->begin(), value_->end(), means_integer)) {
    std::vector<int64_t> integers;
    std::ranges::transform(list(), std::back_inserter(integers), &Field::integer);
    return integers;
  }
  std::vector<double> reals;
  std::ranges::transform(list(), std::back_inserter(reals), &Field::number);
  return reals;
}

std::vector<std::string> Field::keys() const {
  expect(is_object(), "an object");
  std::vector<std::string> names;
  for (const auto& member : value_->items()) {
    names.push_back(member.key());
  }
  return names;
}

void Field::allow_keys(const std::vector<std::string>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::count(known, key) == 0) {
      const std::string hint = suggestion(key, known);
      fail(fmt::format("unknown key '{}'{}", key,
                       hint.empty() ? "\n  the keys here are " + join(known, ", ") : hint));
    }
  }
}

std::optional<Field> Field::find(const std::string& key) const {
  expect(is_object(), "an object");
  const auto member = value_->find(key);
  if (member == value_->end() || member->is_null()) {
    return std::nullopt;
  }
  return Field({value_, &*member}, member_place(place_, key));
}

Field Field::at(const std::string& key) const {
  std::optional<Field> member = find(key);
  if (!member) {
    // A misspelling of the key is likelier than its absence.
    for (const std::string& other : keys()) {
      if (const std::string hint = suggestion(other, {&key, 1}); other != key && !hint.empty()) {
        fail(fmt::format("the key '{}' is missing, and there is '{}'{}", key, other, hint));
      }
    }
    fail(fmt::format("the key '{}' is missing", key));
  }
  return *std::move(member);
}

}  // namespace whet::json
