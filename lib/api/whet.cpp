#include "whet/whet.h"

#include "whet/deploy/execute.h"
#include "whet/deploy/library.h"
#include "whet/frontend/model.h"
#include "whet/search/tuner.h"

namespace whet::api {
namespace {

Model model_of(const Job& job) {
  return Model(read_model(job.model, {.dimensions = job.dimensions}));
}

}  // namespace

Tuned tune(const Job& job, const std::filesystem::path& log, const Search& search) {
  std::atomic<bool> stopped = false;
  const TuneOptions options{.target = parse_target(job.target, job.threads),
                            .seed = search.seed,
                            .trials = search.trials,
                            .time = std::optional<Seconds>(search.seconds),
                            .interrupted = &stopped,
                            .observe = [&](const Progress& progress) {
                              stopped = stopped ||
                                        (search.keep_going && !search.keep_going(progress.trials));
                            }};
  const Model model = model_of(job);
  Worker worker(
      {.runner = search.runner, .executable = search.worker, .on_gpu = options.target.is_gpu()});
  LogWriter writer(log);
  Database database({&log, 1});
  const Progress progress = whet::tune(model.tasks, group_tasks(model.tasks, options.equality),
                                       {{&worker, 1}, database, writer}, options);
  const Comparison whole = compare_with_default(model, {database, options.target}, worker);
  return {progress.trials, progress.failed, whole.default_us, whole.tuned_us};
}

Compiled compile(const Job& job, const std::vector<std::filesystem::path>& logs,
                 const std::filesystem::path& library) {
  const LibraryPaths paths(library);
  const Target target = parse_target(job.target, job.threads);
  const Model model = model_of(job);
  const Database database(logs);
  Build build = build_model(model, {database, target});

  Compiled compiled{paths.header, workspace_bytes_on(target, build.module)};
  for (size_t i = 0; i < model.tasks.size(); ++i) {
    if (build.selections[i].candidate.match == Match::None) {
      compiled.untuned.push_back(model.tasks[i].name);
    }
  }
  write_library(model, std::move(build.module), target, paths);
  return compiled;
}

}  // namespace whet::api
