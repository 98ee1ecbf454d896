// Targets, in every form.
#include "whet/target/target.h"

#include "fuzz.h"
#include "whet/support/error.h"

void whet::fuzz(std::string_view input) {
  const Target target = parse_target(input);
  ensure(resources_of(target).vector_bytes > 0, "the target has no registers");
  try {
    ensure(parse_target(to_string(target)) == target, "the string form is another target");
  } catch (const UserError& error) {
    throw InternalError("the string form is refused: {}", error.what());
  }
}
