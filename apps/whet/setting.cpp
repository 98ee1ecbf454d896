#include "setting.h"

namespace whet::cli {

Setting::Setting(const Options& options)
    : target(target_of(options)),
      equality(options.equality),
      model(read_model(options.models.front(), options.sizes)),
      database(options.logs) {}

Worker start_worker(const Options& options) {
  return Worker({.runner = options.runners.empty() ? "" : options.runners.front()});
}

}  // namespace whet::cli
