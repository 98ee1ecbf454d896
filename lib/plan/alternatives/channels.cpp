#include "channels.h"

#include <algorithm>
#include <set>

#include "axes.h"
#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

/// How an access sees its tensor as [any, channels, inner].
struct Cut {
  size_t subscript = 0;  ///< The one that has the channel.
  int64_t stride = 1;    ///< Of the channel, in that subscript.
  Index above;           ///< What the subscript has besides, in whole runs of all channels.
  Index below;           ///< And within one channel.
  int64_t inner = 1;
};

bool is_along(const Access& access, Var channel) {
  return access.offset().uses(channel.id);
}

std::optional<Cut> cut_of(const Access& access, Var channel) {
  const auto has_channel = [&](const Subscript& each) { return each.index.uses(channel.id); };
  const auto found = std::ranges::find_if(access.subscripts, has_channel);
  if (std::ranges::count_if(access.subscripts, has_channel) != 1 || found->offset) {
    return std::nullopt;
  }
  const int64_t stride = found->index.stride(channel.id).value_or(0);
  const int64_t run = stride * channel.extent;
  if (stride <= 0 || found->extent % run != 0) {
    return std::nullopt;
  }
  const auto subscript = static_cast<size_t>(found - access.subscripts.begin());
  const Index rest = found->index.substitute(channel.id, 0);
  Cut cut{subscript, stride, rest / run, rest % run,
          stride * dense_strides(access.shape())[subscript]};
  return cut.below.bounds().within(stride) ? std::optional(std::move(cut)) : std::nullopt;
}

Tensor select_channels(const Tensor& values, int64_t count, int64_t inner,
                       std::span<const int64_t> channels) {
  const int64_t piece = inner * size_of(values.dtype());
  const int64_t runs = values.size() / (count * inner);
  std::string bytes;
  for (int64_t run = 0; run < runs; ++run) {
    for (const int64_t channel : channels) {
      bytes += values.bytes().substr(((run * count) + channel) * piece, piece);
    }
  }
  return {{values.dtype(), {runs * std::ssize(channels) * inner}}, std::move(bytes)};
}

class Follower {
 public:
  Follower(int64_t channels, const Draft& draft) : channels_(channels), draft_(draft) {}

  bool is_carrier(TensorId tensor) const { return carriers_.contains(tensor); }

  std::optional<ChannelStage> start_at(const NamedStage& product) {
    const ChannelStage first{product, product.stage.axes()[product.stage.shape.size() - 1]};
    carriers_.insert(product.tensor);
    return can_cut(first.stage, *first.channel) ? std::optional(first) : std::nullopt;
  }

  std::optional<ChannelStage> follow(const NamedStage& named) {
    const auto channels_read = [&](const Stage& stage) {
      Indices indices;
      for (const Expr& read : loads_in(stage.body)) {
        if (is_carrier(read->access.tensor)) {
          indices.push_back(read->access.offset() % channels_);
        }
      }
      return indices;
    };
    ChannelStage found{{named.tensor, split_until_affine(named.stage, channels_read)}};
    const Stage& stage = found.stage;
    const Indices indices = channels_read(stage);
    if (indices.empty()) {
      return found;
    }
    for (const Var axis : stage.axes()) {
      if (axis.extent == channels_ &&
          std::ranges::count(indices, Index(axis)) == std::ssize(indices)) {
        found.channel = axis;
      }
    }
    if (!found.channel || !can_cut(stage, *found.channel) || !reads_no_other_input(stage)) {
      return std::nullopt;
    }
    if (found.carries()) {
      carriers_.insert(found.tensor);
      return found;
    }
    const bool is_summed = static_cast<size_t>(found.channel->id) >= stage.shape.size();
    const bool has_weights = is_product(stage) && draft_.is_constant(stage.body->operands[1]);
    return is_summed && has_weights ? std::optional(found) : std::nullopt;
  }

 private:
  bool reads_no_other_input(const Stage& stage) const {
    return std::ranges::all_of(loads_in(stage.body), [&](const Expr& read) {
      return is_carrier(read->access.tensor) || draft_.constant(read->access.tensor) != nullptr;
    });
  }

  bool can_cut(const Stage& stage, Var channel) const {
    return std::ranges::all_of(post_order(stage.body), [&](const Expr& node) {
      if (node->op == Op::Require || node->position.uses(channel.id)) {
        return false;
      }
      const Access& access = node->access;
      if (node->op != Op::Load || !is_along(access, channel)) {
        return true;
      }
      const bool is_ours = is_carrier(access.tensor) || draft_.constant(access.tensor) != nullptr;
      return is_ours && cut_of(access, channel).has_value();
    });
  }

  int64_t channels_;
  const Draft& draft_;
  std::set<TensorId> carriers_;
};

}  // namespace

std::optional<Reach> follow_channels(const Model& model, const Readers& readers, size_t start,
                                     Draft& draft) {
  Follower follower(model.tasks[start].workload.stages.front().shape.back(), draft);
  Reach reach;
  for (std::set<size_t> pending{start}; !pending.empty(); pending.erase(pending.begin())) {
    const size_t place = *pending.begin();
    if (place == model.tasks.size()) {
      return std::nullopt;
    }
    std::vector<ChannelStage>& stages = reach[place];
    for (const NamedStage& named : draft.open(model.tasks[place])) {
      const bool is_first = place == start && stages.empty();
      std::optional<ChannelStage> next =
          is_first ? follower.start_at(named) : follower.follow(named);
      if (!next) {
        return std::nullopt;
      }
      stages.push_back(*std::move(next));
    }
    if (const TensorId output = stages.back().tensor; follower.is_carrier(output)) {
      pending.insert(readers.at(output).begin(), readers.at(output).end());
    }
  }
  return reach;
}

Stage with_channels(const ChannelStage& original, std::span<const int64_t> channels, Draft& draft) {
  Stage stage = original.stage;
  if (!original.channel) {
    return stage;
  }
  const Var all = *original.channel;
  const Var some{all.id, std::ssize(channels)};
  const auto place = static_cast<size_t>(all.id);
  (original.carries() ? stage.shape[place] : stage.reduction[place - stage.shape.size()]) =
      some.extent;
  stage.body = rewrite(stage.body, [&](const Expr& node) {
    if (node->op != Op::Load || !is_along(node->access, all)) {
      return node;
    }
    Access access = node->access;
    const Cut cut = cut_of(access, all).value();
    Subscript& subscript = access.subscripts[cut.subscript];
    subscript = {(((cut.above * some.extent) + some) * cut.stride) + cut.below,
                 subscript.extent / all.extent * some.extent};
    if (const Tensor* values = draft.constant(access.tensor)) {
      access.tensor = draft.add_constant(select_channels(*values, all.extent, cut.inner, channels));
    }
    return load(node->type, std::move(access));
  });
  return stage;
}

}  // namespace whet::alternatives
