#include "setting.h"

namespace whet::cli {

Setting::Setting(const Options& options, std::span<const Worker> workers)
    : target(target_of(machines_of(options), workers)),
      equality(options.equality),
      ceilings(options.ceilings),
      model(read_model(options.models.front(), with_examples(options.sizes, options.inputs))),
      database(options.logs) {}

}  // namespace whet::cli
