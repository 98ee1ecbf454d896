#include "output.h"

#include <cstdio>

#include <nlohmann/json.hpp>

#include "whet/support/error.h"
#include "whet/support/file.h"

namespace whet::cli {

void print(std::string_view text) {
  // The stream remembers a failure for finish_output().
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stdout));
}

void print_json(const Json& object) {
  print(object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

Json json_of(const Target& target) {
  return {{"triple", target.triple}, {"cpu", target.cpu},   {"features", target.features},
          {"model", target.model},   {"keys", target.keys}, {"threads", target.threads}};
}

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw EnvironmentError("cannot write the result: {}", last_system_error());
  }
}

}  // namespace whet::cli
