#include <algorithm>

#include <sys/mman.h>

#include "backend.h"
#include "check.h"
#include "supervisor.h"
#include "track.h"

namespace whet::worker {
namespace {

void map_image(Kernel& kernel) {
  const std::string_view image = kernel.code->image;
  if (kernel.code->entry_offset >= image.size()) {
    throw protocol::Malformed("an entry point is outside its image");
  }
  const Pages& pages = kernel.pages.emplace(image.size());
  std::ranges::copy(image, pages.data());
  pages.allow(PROT_READ | PROT_EXEC);
  __builtin___clear_cache(pages.data(), pages.data() + pages.size());
  kernel.entry = reinterpret_cast<EntryPoint>(pages.data() + kernel.code->entry_offset);
}

void load_library(Kernel& kernel) {
  const Watch watch(kernel.position, kernel.hang_us);
  const Library& library = kernel.library.emplace(*kernel.library_file, *kernel.code);
  kernel.workspace_bytes = library.workspace_bytes();
}

void make_executable(LoadedJob& job) {
  for (Kernel& kernel : job.kernels) {
    if (kernel.library_file == nullptr) {
      map_image(kernel);
    } else {
      load_library(kernel);
    }
  }
  marked_steps().clear();
}

}  // namespace

const Backend processor_backend{make_executable, run_guarded, check, line_up,
                                [](const LoadedJob& /*job*/) { return marked_steps(); }};

}  // namespace whet::worker
