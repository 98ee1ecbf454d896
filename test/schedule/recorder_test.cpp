#include "whet/schedule/recorder.h"

#include <type_traits>

#include "models.h"
#include "testing.h"

namespace whet::testing {
namespace {

static_assert(!std::is_convertible_v<std::string, StageHandle>);
static_assert(!std::is_convertible_v<StageHandle, TensorHandle>);
static_assert(!std::is_convertible_v<StageHandle, LoopHandle>);
static_assert(!std::is_convertible_v<DecisionHandle, Number>);

/// A product of matrices, and handles for what it has at the start.
struct Recording {
  Task task;
  TraceRecorder recorder{task.workload};
  LoopHandle rows = recorder.loops_of(anchor_stage).at(0);
  LoopHandle columns = recorder.loops_of(anchor_stage).at(1);
  LoopHandle terms = recorder.loops_of(anchor_stage).back();
  TensorHandle input = recorder.handle_of(TensorId{0});

  explicit Recording(const std::string& model = dense(12, 20, 36)) : task(task_of(model)) {}

  /// Also checks that the text leads to the recorder's schedule.
  std::string text() const {
    std::string written = to_string(recorder.trace());
    CHECK(to_string(replay(parse_trace(written), task.workload)) == to_string(recorder.schedule()));
    return written;
  }
};

TEST_CASE_METHOD(Recording, "Calls on handles write the trace that replays to their schedule") {
  recorder.compute_inline(epilogue_stage);
  const Number height = recorder.decide({"height"}, 5);
  const auto [row_tiles, row] = recorder.split(rows, height, "i0", "row");
  const auto [column_tiles, lane] = recorder.split(columns, 8, "panel", "lane");
  recorder.reorder({row_tiles, column_tiles, terms, row, lane});
  const LoopHandle tiles = recorder.fuse(row_tiles, column_tiles, "tile");
  recorder.unroll({row});
  recorder.vectorize({lane});
  recorder.parallel({tiles});
  recorder.pad({tiles});
  recorder.decompose_reduction(terms);
  recorder.cache_write(terms);

  CHECK(recorder.extent_of(row) == 5);
  CHECK(recorder.extent_of(tiles) == 9);
  CHECK(recorder.loops_of(anchor_stage) == Loops{tiles, terms, row, lane});
  CHECK(text() == R"(decide height = 5
compute_inline epilogue
split anchor i0 $height -> i0 row
split anchor i1 8 -> panel lane
reorder anchor i0 panel r0 row lane
fuse anchor i0 panel -> tile
unroll anchor row
vectorize anchor lane
parallel anchor tile
pad anchor tile
decompose_reduction anchor r0
cache_write anchor r0
)");
}

TEST_CASE_METHOD(Recording, "A cache is returned as a stage, and a constant has none") {
  CHECK_FALSE(recorder.cache_read(anchor_stage, {"const0"}));
  const StageHandle cache = recorder.cache_read(anchor_stage, input).value();
  recorder.transform_layout(cache, {terms});
  recorder.compute_at(cache, rows);

  CHECK(recorder.stages() == std::vector{cache, anchor_stage, epilogue_stage});
  CHECK(recorder.buffer_of(recorder.result_of(cache)).type.elements() == 36);
  CHECK(text() == R"(cache_read anchor const0
cache_read anchor in0
transform_layout anchor.in0 r0
compute_at anchor.in0 anchor i0
)");
}

TEST_CASE_METHOD(Recording, "A shared cache is returned as a stage") {
  const auto [fillings, term] = recorder.split(terms, 4, "r0", "term");
  recorder.bind_to_blocks({rows});
  recorder.bind_to_threads({columns});
  const StageHandle cache = recorder.cache_shared(input, fillings, {}, {term});
  recorder.pad_rows(cache, 4);
  recorder.pipeline(fillings, 2);

  CHECK(recorder.buffer_of(recorder.result_of(cache)).type.shape == Shape{2, 1, 8});
  CHECK(text() == R"(split anchor r0 4 -> r0 term
bind anchor blocks i0
bind anchor threads i1
cache_read anchor in0 shared r0 / term
pad_rows anchor.in0 4
pipeline anchor r0 2
)");
}

TEST_CASE("Winograd's algorithm returns handles for its stages, their loops and its weights") {
  Recording recording(description({.height = 8, .width = 12, .channels = 8, .filters = 8}));
  TraceRecorder& recorder = recording.recorder;
  const WinogradStages stages = recorder.winograd(anchor_stage, 4);
  for (const WinogradStages::Part& part : {stages.input, stages.products, stages.output}) {
    const int64_t side = part.stage == stages.output.stage ? 4 : 6;
    CHECK(recorder.extent_of(part.tile_y) == 2);
    CHECK(recorder.extent_of(part.tile_x) == 3);
    CHECK(recorder.extent_of(part.y) == side);
    CHECK(recorder.extent_of(part.x) == side);
  }
  CHECK(recorder.buffer_of(stages.weights).type.shape == Shape{6, 6, 8, 8});
  CHECK(recording.text() == "winograd anchor 4\n");
}

TEST_CASE_METHOD(Recording, "An attempt keeps all its calls or none") {
  const auto tile = [&](TraceRecorder& chosen, int64_t lanes) {
    const LoopHandle lane = chosen.split(columns, lanes, "i1", "lane").inner;
    chosen.reorder({terms, lane});
    chosen.vectorize({lane});
  };
  CHECK(recorder.allows([&](TraceRecorder& copy) { tile(copy, 4); }));
  CHECK_FALSE(recorder.allows([&](TraceRecorder& copy) { tile(copy, 5); }));
  CHECK_FALSE(recorder.attempt([&] { tile(recorder, 5); }));
  CHECK(text().empty());

  CHECK(recorder.attempt([&] { tile(recorder, 4); }));
  CHECK(text() == "split anchor i1 4 -> i1 lane\nreorder anchor r0 lane\nvectorize anchor lane\n");
}

TEST_CASE_METHOD(Recording, "A call on no loops records nothing") {
  recorder.unroll({});
  recorder.bind_to_threads({});
  CHECK(text().empty());
}

TEST_CASE_METHOD(Recording, "An illegal call is refused with its instruction and its reason") {
  CHECK_THROWS_WITH(recorder.parallel({terms}),
                    contains("parallel anchor r0: 'r0' is a reduction"));
  recorder.fuse(rows, columns, "both");
  CHECK_THROWS_WITH(recorder.unroll({rows}), contains("there is no loop 'i0'"));
}

TEST_CASE_METHOD(Recording, "A caller's own mistake is an internal error, even in an attempt") {
  const LoopHandle stranger = recorder.loops_of(epilogue_stage).front();
  CHECK_THROWS_AS(recorder.attempt([&] { recorder.unroll({columns, stranger}); }), InternalError);
  recorder.decide({"height"}, 5);
  CHECK_THROWS_AS(recorder.decide({"height"}, 6), InternalError);
}

}  // namespace
}  // namespace whet::testing
