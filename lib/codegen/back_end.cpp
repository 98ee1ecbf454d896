#include "back_end.h"

#include "whet/support/error.h"
#include "whet/target/capabilities.h"

namespace whet::codegen {

const BackEnd& back_end_for(const Target& target) {
  switch (capabilities_of(target).device) {
    case Device::Processor: return processor_back_end();
    case Device::Gpu: return gpu_back_end();
  }
  throw InternalError("{} has no back end", target.triple);
}

}  // namespace whet::codegen
