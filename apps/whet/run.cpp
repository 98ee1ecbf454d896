#include <list>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "setting.h"
#include "whet/database/outputs.h"
#include "whet/deploy/execute.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"
#include "whet/support/npy.h"

namespace whet::cli {
namespace {

/// Makes the folder, and names a file in it for each of the model's outputs.
std::vector<std::filesystem::path> claim_outputs(const std::filesystem::path& folder,
                                                 const Model& model) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) {
    throw UserError("{}: {}", folder.string(), problem.message());
  }
  std::vector<std::filesystem::path> paths;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    claim_output(paths.emplace_back(folder / fmt::format("output_{}.npy", i)));
  }
  return paths;
}

}  // namespace

Status run_run(const Options& options) {
  std::vector<Worker> workers = start_workers(machines_of(options));
  const Setting setting(options, workers);
  const Model& model = setting.model;
  std::vector<Arguments> calls = read_calls(model, options.inputs);
  std::vector<std::vector<std::filesystem::path>> paths;
  for (size_t call = 0; call < calls.size(); ++call) {
    const std::filesystem::path& folder = options.output_folder;
    paths.push_back(
        claim_outputs(calls.size() > 1 ? folder / fmt::format("call_{}", call) : folder, model));
  }
  const std::vector<std::vector<Tensor>> outputs =
      run_calls(model, setting.source(), workers.front(), std::move(calls));
  Json list = Json::array();
  for (size_t call = 0; call < outputs.size(); ++call) {
    // A call's files are written all or none.
    std::list<AtomicFile> files;
    for (size_t i = 0; i < model.outputs.size(); ++i) {
      const std::filesystem::path& path = paths[call][i];
      files.emplace_back(path).write(encode_npy(outputs[call][i]));
      list.push_back({{"name", model.outputs[i].name}, {"file", path.string()}, {"call", call}});
      log::note("{}: '{}', {}", path.string(), model.outputs[i].name,
                to_string(outputs[call][i].type()));
    }
    std::ranges::for_each(files, &AtomicFile::commit);
  }
  if (options.json) {
    print_json({{"outputs", list}});
  }
  return Status::Done;
}

}  // namespace whet::cli
