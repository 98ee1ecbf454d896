#pragma once

#include <variant>

namespace whet {

/// Calls the one of `cases` that takes what the variant holds.
template <typename Variant, typename... Cases>
decltype(auto) match(Variant&& variant, Cases... cases) {
  struct All : Cases... {
    using Cases::operator()...;
  };
  return std::visit(All{cases...}, std::forward<Variant>(variant));
}

}  // namespace whet
