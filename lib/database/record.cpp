#include "whet/database/record.h"

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

namespace chrono = std::chrono;

/// Reads from the front of a text, and remembers whether all was as expected.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Takes the next character if it is one of `choices`.
  bool accept(std::string_view choices) {
    const bool found = !rest_.empty() && choices.find(rest_.front()) != std::string_view::npos;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  std::optional<int> digit() {
    const char next = rest_.empty() ? ' ' : rest_.front();
    return accept("0123456789") ? std::optional(next - '0') : std::nullopt;
  }

  /// Exactly `digits` digits that make at most `most`, then one of `separators` if any are given.
  int number(int digits, int most, std::string_view separators = "") {
    int value = 0;
    for (int i = 0; i < digits; ++i) {
      const std::optional<int> next = digit();
      valid_ &= next.has_value();
      value = (10 * value) + next.value_or(0);
    }
    valid_ &= value <= most && (separators.empty() || accept(separators));
    return value;
  }

  bool finished() const { return valid_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool valid_ = true;
};

chrono::minutes scan_hours_and_minutes(Scanner& scanner, std::string_view separators) {
  const chrono::hours hours(scanner.number(2, 23));
  scanner.accept(":");  // Many tools leave it out of an offset.
  return hours + chrono::minutes(scanner.number(2, 59, separators));
}

}  // namespace

std::string_view to_string(Equality equality) {
  switch (equality) {
    case Equality::Exact: return "exact";
    case Equality::Structure: return "structure";
    case Equality::Anchor: return "anchor";
  }
  throw InternalError("unknown equality");
}

Equality parse_equality(std::string_view name) {
  std::vector<std::string> names;
  for (const Equality equality : equalities) {
    if (to_string(equality) == name) {
      return equality;
    }
    names.emplace_back(to_string(equality));
  }
  throw UserError("'{}' is not one of {}{}", name, join(names, ", "), suggestion(name, names));
}

const Hash& WorkloadHashes::under(Equality equality) const {
  switch (equality) {
    case Equality::Exact: return exact;
    case Equality::Structure: return structure;
    case Equality::Anchor: return anchor;
  }
  throw InternalError("unknown equality");
}

WorkloadHashes hashes_of(const WorkloadKey& key) {
  return {key.structure, key.exact, key.anchor};
}

std::string abbreviate(const Hash& hash) {
  return hash.hex().substr(0, 12);
}

Date current_date() {
  return chrono::floor<Date::duration>(chrono::system_clock::now());
}

std::string format_date(Date date) {
  const auto midnight = chrono::floor<chrono::days>(date);
  const chrono::year_month_day day(midnight);
  const chrono::hh_mm_ss time(date - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()),
                     time.hours().count(), time.minutes().count(), time.seconds().count(),
                     time.subseconds().count());
}

std::optional<Date> parse_date(std::string_view text) {
  Scanner scanner(text);
  // Braces evaluate from left to right.
  const chrono::year_month_day day{chrono::year(scanner.number(4, 9999, "-")),
                                   chrono::month(scanner.number(2, 12, "-")),
                                   chrono::day(scanner.number(2, 31, "Tt "))};
  Date date = chrono::sys_days(day) + scan_hours_and_minutes(scanner, ":");
  date += chrono::seconds(scanner.number(2, 60));
  if (scanner.accept(".")) {
    Date::duration place = chrono::seconds(1);
    while (const std::optional<int> digit = scanner.digit()) {
      place /= 10;
      date += *digit * place;
    }
  }
  if (scanner.accept("+")) {
    date -= scan_hours_and_minutes(scanner, "");
  } else if (scanner.accept("-")) {
    date += scan_hours_and_minutes(scanner, "");
  } else if (!scanner.accept("Zz")) {
    return std::nullopt;
  }
  const bool in_range = date >= Date() && date < chrono::sys_days(chrono::year(9999) / 12 / 31);
  return scanner.finished() && day.ok() && in_range ? std::optional(date) : std::nullopt;
}

}  // namespace whet
