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
  Arguments arguments = read_inputs(setting.model, options.inputs);
  const std::vector<std::filesystem::path> paths =
      claim_outputs(options.output_folder, setting.model);

  const std::vector<Tensor> outputs =
      run_model(setting.model, setting.source(), workers.front(), std::move(arguments));

  std::list<AtomicFile> files;
  Json list = Json::array();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::filesystem::path& path = paths[i];
    files.emplace_back(path).write(encode_npy(outputs[i]));
    list.push_back({{"name", setting.model.outputs[i].name}, {"file", path.string()}});
    log::note("{}: '{}', {}", path.string(), setting.model.outputs[i].name,
              to_string(outputs[i].type()));
  }
  for (AtomicFile& file : files) {
    file.commit();
  }
  if (options.json) {
    print_json({{"outputs", list}});
  }
  return Status::Done;
}

}  // namespace whet::cli
