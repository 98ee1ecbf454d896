#include "whet/deploy/compile.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "fitting.h"
#include "inspector.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"
#include "whet/support/mapping.h"
#include "whet/support/rope.h"
#include "whet/target/capabilities.h"
#include "whet/target/platform.h"

namespace whet {
namespace {

void require_one_platform(std::span<const Source> sources) {
  const Target& first = sources.front().target;
  for (const Source& source : sources.subspan(1)) {
    const Target& target = source.target;
    if (target.triple != first.triple || target.abi != first.abi ||
        target.float_abi != first.float_abi) {
      throw UserError(
          "one library cannot have code for both {} and {}\n  compile one for each platform",
          to_string(first), to_string(target));
    }
    if (capabilities_of(target).device != Device::Processor ||
        (!has_operating_system(target) && features_to_check(first).empty())) {
      throw UserError("a library for {} cannot ask what it runs on, and so takes one --target",
                      target.triple);
    }
  }
}

void warn_of_idle_targets(std::span<const Source> sources) {
  const auto asked_for = [](const Target& target) {
    Features names;
    for (const CpuFeature& feature : features_to_check(target)) {
      names.emplace(feature.name);
    }
    return names;
  };
  for (size_t i = 0; i < sources.size(); ++i) {
    for (const Source& earlier : sources.first(i)) {
      if (std::ranges::includes(asked_for(sources[i].target), asked_for(earlier.target))) {
        log::warning(
            "no processor will get the code for {}, since any that can run it can run that for {}\n"
            "  give the most demanding --target first",
            sources[i].target.cpu, earlier.target.cpu);
      }
    }
  }
}

LibraryContents contents_of(const Model& model, std::span<const Source> sources,
                            std::span<const Build> builds, const std::string& name) {
  std::vector<const Plan*> plans;
  for (const Build& build : builds) {
    plans.push_back(&build.plan);
  }
  LibraryContents contents{name};
  for (Module& module : modules_of(plans)) {
    contents.editions.push_back({sources[contents.editions.size()].target, std::move(module)});
  }
  contents.description = description_of(model, contents.editions);
  return contents;
}

void write_files(const LibraryPaths& paths, const Rope& bytes, const std::string& header_text) {
  AtomicFile library(paths.library);
  AtomicFile header(paths.header);
  for_each_chunk(bytes, [&](std::string_view chunk) { library.write(chunk); });
  header.write(header_text);
  require_unchanged_mappings();
  library.commit();
  header.commit();
}

class Job {
 public:
  Job(const Model& model, std::span<const Source> sources, const LibraryPaths& paths,
      const CompileOptions& options)
      : model_(model), sources_(sources), paths_(paths), options_(options) {}

  Compilation run() && {
    builds_ = build_editions(model_, sources_);
    if (!passes_gate()) {
      return result_;
    }
    for (const std::filesystem::path& path : {paths_.library, paths_.header}) {
      // Refuses before the long work, during which a signal would leave an open file behind.
      const AtomicFile trial(path);
    }
    for (size_t i = 0; i < sources_.size(); ++i) {
      inspectors_.emplace_back(model_, sources_[i], options_.checkers).inspect(builds_[i]);
    }
    if (passes_gate()) {  // A record may have given way to the default.
      link_and_write();
    }
    return result_;
  }

 private:
  bool passes_gate() {
    result_.selections.clear();
    std::ranges::transform(builds_, std::back_inserter(result_.selections),
                           [](const Build& build) { return by_task(build); });
    return !options_.require_tuned ||
           std::ranges::none_of(result_.selections | std::views::join, &Selection::is_default);
  }

  void link_and_write() {
    LibraryContents contents = contents_of(model_, sources_, builds_, paths_.name);
    std::vector<Target> targets;
    for (const auto& [target, module] : contents.editions) {
      targets.push_back(target);
      result_.weight_bytes = module.constants.size();
      result_.workspace_bytes =
          std::max(result_.workspace_bytes, workspace_bytes_on(target, module));
    }
    const LibraryObject object = compile_library(std::move(contents));
    // Editions add up, and a record that has given way may have added to the plan that fitted.
    const Ceilings& ceilings = sources_.front().ceilings;
    if (const Footprint footprint = footprint_of(object); !ceilings.allow(footprint)) {
      throw DoesNotFit(ceilings, footprint);
    }
    const Rope checked = check(object);
    const bool is_at_hand = paths_.format == LibraryFormat::Shared && !checked.empty();
    const Rope bytes = is_at_hand ? checked : package(object, paths_.format);
    write_files(paths_, bytes, c_header(model_, targets, object));
    result_.library_bytes = bytes.size();
    result_.is_written = true;
    result_.is_checked = std::ranges::all_of(inspectors_, &Inspector::is_checking);
    for (size_t i = 0; i < inspectors_.size() && !options_.checkers.empty(); ++i) {
      if (!inspectors_[i].is_checking()) {
        log::warning("{} is not checked{}: {}", paths_.library.string(),
                     targets.size() > 1 ? " for " + targets[i].cpu : "", inspectors_[i].obstacle());
      }
    }
  }

  /// Returns the very bytes that were checked, if a shared library was.
  Rope check(const LibraryObject& object) {
    if (std::ranges::none_of(inspectors_, &Inspector::is_checking)) {
      return {};
    }
    Program program = program_of(object, sources_.front().target);
    for (size_t i = 0; i < inspectors_.size(); ++i) {
      if (inspectors_.size() > 1) {
        program.library_call.entry = entry_of_edition(object.name, i);
      }
      inspectors_[i].inspect(builds_[i], program);
    }
    return program.library;
  }

  const Model& model_;
  std::span<const Source> sources_;
  const LibraryPaths& paths_;
  const CompileOptions& options_;
  std::vector<Build> builds_;
  std::deque<Inspector> inspectors_;
  Compilation result_;
};

}  // namespace

Compilation compile_model(const Model& model, std::span<const Source> sources,
                          const LibraryPaths& paths, const CompileOptions& options) {
  if (paths.format == LibraryFormat::Shared && !has_operating_system(sources.front().target)) {
    throw UserError(
        "{}: the target has no operating system to load a shared library\n  write a .a or .o file, "
        "and link it into the firmware",
        paths.library.string());
  }
  require_one_platform(sources);
  warn_of_idle_targets(sources);
  return Job(model, sources, paths, options).run();
}

}  // namespace whet
