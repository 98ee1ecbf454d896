// Following a product's channels through the tasks that keep them apart, and cutting some out.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "draft.h"

namespace whet::alternatives {

/// A stage, with the axis that runs over the channels if it has one.
struct ChannelStage : NamedStage {
  std::optional<Var> channel;

  /// Its result has the channels, as its last axis, and each depends on no other.
  bool carries() const {
    return channel && static_cast<size_t>(channel->id) + 1 == stage.shape.size();
  }
  /// It is a sum over the channels of their products with constants.
  bool sums() const { return channel && !carries(); }
};

/// All the tasks that a product's channels reach, by their places. The first stage of the first is
/// the product, and each path from it ends in a stage that sums.
using Reach = std::map<size_t, std::vector<ChannelStage>>;

using Readers = std::map<TensorId, std::vector<size_t>>;

/// The channels are along the last axis of the first stage of the task at `start`. Nothing if they
/// are mixed in any other way, meet another tensor that arrives at run time, or leave the model.
std::optional<Reach> follow_channels(const Model& model, const Readers& readers, size_t start,
                                     Draft& draft);

/// The stage with only some of the channels, in its constants and in all other tensors that have
/// them.
Stage with_channels(const ChannelStage& original, std::span<const int64_t> channels, Draft& draft);

}  // namespace whet::alternatives
