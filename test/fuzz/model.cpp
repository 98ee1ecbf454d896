// The three model readers, which the input's content chooses among, and fusion into tasks.
#include "whet/frontend/model.h"

#include "fuzz.h"
#include "whet/graph/tasks.h"

void whet::fuzz(std::string_view input) {
  extract_tasks(parse_model(input, WHET_SOURCE_DIR "/test/fuzz/seeds/json"));
}
