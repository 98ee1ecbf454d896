// JSON values that know their place in the document, so that every complaint can name it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "whet/graph/operators.h"
#include "whet/support/error.h"

namespace whet::json {

/// Numbers in lists that are nested evenly.
struct NumberArray {
  Shape shape;
  std::vector<double> numbers;
};

/// Each accessor throws UserError if the value is of another kind.
class Field {
 public:
  /// Allows a byte-order mark and comments. Refuses repeated keys and deep nesting.
  static Field parse(std::string_view text);

  /// As "operators[2].inputs[1]".
  const std::string& place() const { return place_; }
  [[noreturn]] void fail(std::string_view problem) const;

  bool is_null() const;
  bool is_number() const;
  bool is_text() const;
  bool is_list() const;
  bool is_object() const;

  const std::string& text() const;
  int64_t integer() const;
  double number() const;
  std::vector<Field> list() const;
  /// A list, or a single value as a list of one.
  std::vector<Field> one_or_more() const;
  /// True and false count as 1 and 0.
  NumberArray numbers() const;
  Attribute attribute() const;

  std::vector<std::string> keys() const;
  /// Throws UserError, with a suggestion, for a key that is not among these.
  void allow_keys(const std::vector<std::string>& known) const;
  /// A key whose value is null counts as absent.
  std::optional<Field> find(const std::string& key) const;
  Field at(const std::string& key) const;

 private:
  Field(std::shared_ptr<const nlohmann::json> value, std::string place)
      : value_(std::move(value)), place_(std::move(place)) {}

  void expect(bool holds, std::string_view kind) const;

  /// Shares the ownership of the whole document.
  std::shared_ptr<const nlohmann::json> value_;
  std::string place_;
};

}  // namespace whet::json
