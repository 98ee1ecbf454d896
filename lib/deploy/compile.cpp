#include "whet/deploy/compile.h"

#include <algorithm>
#include <utility>

#include "fitting.h"
#include "link_check.h"
#include "whet/deploy/check.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"
#include "whet/support/mapping.h"
#include "whet/support/rope.h"
#include "whet/target/platform.h"

namespace whet {
namespace {

/// The two halves of the check, as far as a machine and inputs for them can be had.
class Inspector {
 public:
  Inspector(const Model& model, const Source& source, std::span<const WorkerOptions> checkers)
      : model_(model), source_(source) {
    for (const WorkerOptions& checker : checkers) {
      try {
        require_checkable(source.target, worker_.emplace(checker).info());
        if (const std::string passed_over = std::exchange(obstacle_, {}); !passed_over.empty()) {
          log::warning("the check runs on {}, since the first runner cannot do it: {}",
                       checker.runner.empty() ? "this machine" : "'" + checker.runner + "'",
                       passed_over);
        }
        return;
      } catch (const Error& error) {
        give_up(error.what());
      }
    }
  }

  void inspect(Build& build) {
    attempt([&](Worker& worker) {
      witness_ = check_steps(model_, source_, build, sample_inputs(model_), worker);
      if (!witness_) {
        give_up(
            "seeded inputs make an index that is outside its table\n  run 'whet check' with "
            "--library and --input");
      }
    });
  }

  void inspect(const Build& build, const LibraryObject& object) {
    attempt([&](Worker& worker) {
      const Program program = program_of(object);
      check_linked(build.variant->model, build.plan, program, witness_.value(), worker);
      shared_library_ = program.library;
    });
  }

  /// The very bytes that were checked, if a shared library was.
  const Rope& shared_library() const { return shared_library_; }
  bool is_checking() const { return worker_.has_value(); }
  /// Why it is not, if it was meant to be.
  const std::string& obstacle() const { return obstacle_; }

 private:
  void give_up(const std::string& reason) {
    worker_.reset();
    if (obstacle_.empty()) {
      obstacle_ = reason;
    }
  }

  /// A worker that is lost, or has too little memory, says nothing against the library.
  void attempt(const std::function<void(Worker&)>& half) {
    try {
      if (worker_) {
        half(*worker_);
      }
    } catch (const EnvironmentError& error) {
      give_up(error.what());
    } catch (const WrongCode&) {
      require_unchanged_mappings();  // That would be the likelier cause.
      throw;
    }
  }

  const Model& model_;
  const Source& source_;
  std::optional<Worker> worker_;
  std::optional<Witness> witness_;
  Rope shared_library_;
  std::string obstacle_;
};

}  // namespace

Compilation compile_model(const Model& model, const Source& source, const LibraryPaths& paths,
                          const CompileOptions& options) {
  if (paths.format == LibraryFormat::Shared && !has_operating_system(source.target)) {
    throw UserError(
        "{}: the target has no operating system to load a shared library\n  write a .a or .o file, "
        "and link it into the firmware",
        paths.library.string());
  }
  Build build = build_model(model, source);
  Compilation compilation;
  const auto passes_gate = [&] {
    compilation.selections = by_task(build);
    return !options.require_tuned ||
           std::ranges::none_of(compilation.selections, &Selection::is_default);
  };
  if (!passes_gate()) {
    return compilation;
  }
  for (const std::filesystem::path& path : {paths.library, paths.header}) {
    // Refuses before the long work, during which a signal would leave an open file behind.
    const AtomicFile trial(path);
  }
  Inspector inspector(model, source, options.checkers);
  inspector.inspect(build);
  if (!passes_gate()) {  // A record may have given way to the default.
    return compilation;
  }

  Module module = module_of(build.plan);
  compilation.weight_bytes = module.constants.size();
  compilation.workspace_bytes = workspace_bytes_on(source.target, module);
  const LibraryObject object = compile_library(std::move(module), source.target, paths.name);
  // A record that has given way may have added to the plan that fitted.
  if (const Footprint footprint = footprint_of(object); !source.ceilings.allow(footprint)) {
    throw DoesNotFit(source.ceilings, footprint);
  }
  inspector.inspect(build, object);

  const bool is_at_hand =
      paths.format == LibraryFormat::Shared && !inspector.shared_library().empty();
  const Rope bytes = is_at_hand ? inspector.shared_library() : package(object, paths.format);
  AtomicFile library(paths.library);
  AtomicFile header(paths.header);
  for_each_chunk(bytes, [&](std::string_view chunk) { library.write(chunk); });
  header.write(c_header(model, source.target, object));
  require_unchanged_mappings();
  library.commit();
  header.commit();
  compilation.library_bytes = bytes.size();
  compilation.is_written = true;
  compilation.is_checked = inspector.is_checking();
  if (!compilation.is_checked && !options.checkers.empty()) {
    log::warning("{} is not checked: {}", paths.library.string(), inspector.obstacle());
  }
  return compilation;
}

}  // namespace whet
