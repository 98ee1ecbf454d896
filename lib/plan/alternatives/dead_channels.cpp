#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "alternatives.h"
#include "channels.h"
#include "influence.h"
#include "offsets.h"
#include "whet/support/arithmetic.h"
#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

/// So many channels fill a usual vector, so dead ones are kept up to a multiple.
constexpr int64_t channel_grain = 8;
/// Fewer than one dead channel in so many are not worth new workloads.
constexpr int64_t most_channels_per_dead = 8;
/// Weight decay leaves a dead float filter not at 0, but far below this.
constexpr double largest_dead_weight = 0x1p-64;
/// Such a filter is dead only if no finite input can move a sum through it by this much.
constexpr double negligible = 0x1p-48;
/// Offsets that differ from pixel to pixel may take so many bytes more than the weights that go.
constexpr int64_t offsets_allowance = 16 << 10;

enum class Filter : uint8_t { Zero, Tiny, Alive };

using Channels = std::vector<int64_t>;

/// Without what converts it.
Expr bare(const Expr& factor) {
  return factor->op == Op::Cast ? factor->operands[0] : factor;
}

/// One for each channel, if the task starts with a product whose last axis runs over filters that
/// all read the same inputs. A live filter is known by its first weights, so this is quick.
std::vector<Filter> filters_of(const Task& task) {
  const Workload& workload = task.workload;
  const Stage& stage = workload.stages.front();
  if (!is_product(stage) || stage.shape.empty()) {
    return {};
  }
  const auto channel = static_cast<VarId>(stage.shape.size() - 1);
  const Expr weight = bare(stage.body->operands[1]);
  const Access& access = weight->access;
  const auto parameter = static_cast<size_t>(access.tensor);
  const Index offset = access.offset();
  if (weight->op != Op::Load || !workload.parameters[parameter].constant || access.fill ||
      access.is_gather() || !offset.is_affine() || uses(stage.body->operands[0], channel) ||
      bare(stage.body->operands[0])->op != Op::Load) {
    return {};
  }
  const Tensor& weights = task.constants[std::ranges::count(
      std::span(workload.parameters).first(parameter), true, &Parameter::constant)];
  Shape extents;
  Shape strides;
  for (const auto& [atom, stride] : offset.terms()) {
    if (atom.var.id != channel) {
      extents.push_back(atom.var.extent);
      strides.push_back(stride);
    }
  }
  std::vector filters(stage.shape.back(), Filter::Zero);
  for (int64_t i = 0; i < std::ssize(filters); ++i) {
    const int64_t start = offset.constant() + (i * offset.stride(channel).value_or(0));
    Shape tap(extents.size());
    do {
      const double size = std::abs(
          weights.number(std::inner_product(tap.begin(), tap.end(), strides.begin(), start)));
      if (size != 0) {
        filters[i] = size <= largest_dead_weight ? Filter::Tiny : Filter::Alive;
      }
    } while (filters[i] != Filter::Alive && next_point(tap, extents));
  }
  page_out_constants(task);
  return filters;
}

/// The channels that can go. Of floats one dead channel stays, since 0 times infinity is a NaN.
Channels droppable(const std::vector<Filter>& filters, bool is_float) {
  Channels dead;
  for (const Filter kind : {Filter::Tiny, Filter::Zero}) {
    for (int64_t i = 0; i < std::ssize(filters); ++i) {
      if (filters[i] == kind) {
        dead.push_back(i);
      }
    }
  }
  const int64_t count = std::ssize(filters);
  const int64_t needed = count - std::ssize(dead) + (is_float ? 1 : 0);
  const int64_t dropped = count - round_up(std::max<int64_t>(needed, 1), channel_grain);
  dead.resize(dropped * most_channels_per_dead >= count ? dropped : 0);
  std::ranges::sort(dead);
  return dead;
}

/// What some channels add to each sum over the channels, if all the first product's input is
/// `input`.
std::map<TensorId, Tensor> shares_of(const Reach& reach, const Channels& channels, double input,
                                     Draft& draft) {
  std::map<TensorId, Tensor> carriers;
  std::map<TensorId, Tensor> shares;
  for (const auto& [place, stages] : reach) {
    for (const ChannelStage& each : stages) {
      if (!each.channel) {
        continue;
      }
      Stage stage = with_channels(each, channels, draft);
      if (carriers.empty()) {
        stage.body = literal(stage.body->type, input) * stage.body->operands[1];
      }
      (each.sums() ? shares : carriers).emplace(each.tensor, draft.evaluate(stage, carriers));
    }
  }
  return shares;
}

/// Whether a NaN in a dead channel gets into all the sums, so that the one that stays speaks for
/// all. It would not get through a rounding to integers, for one.
bool passes_nan(const Reach& reach, int64_t channel, Draft& draft) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  for (const auto& [tensor, share] : shares_of(reach, {channel}, nan, draft)) {
    for (int64_t i = 0, size = share.size(); i < size; ++i) {
      if (!std::isnan(share.number(i))) {
        return false;
      }
    }
  }
  return true;
}

int64_t weight_bytes_of(const Stage& product, const Draft& draft) {
  int64_t bytes = 0;
  for (const Expr& read : loads_in(product.body->operands[1])) {
    bytes += draft.constant(read->access.tensor)->type().bytes();
  }
  return bytes;
}

std::optional<Offer> offer_without(const Channels& dropped, const Reach& reach, Draft& draft) {
  Channels kept(reach.begin()->second.front().stage.shape.back());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](int64_t each) { return std::ranges::binary_search(dropped, each); });
  const std::map<TensorId, Tensor> shares = shares_of(reach, dropped, 0, draft);

  Offer offer{.is_sure = true};
  std::map<TensorId, TensorId> names;
  for (const auto& [place, originals] : reach) {
    Stages stages;
    std::map<TensorId, int64_t> saved_bytes;
    for (const ChannelStage& each : originals) {
      Stage stage = with_channels(each, kept, draft);
      stage.body = renamed(stage.body, names);
      if (each.sums()) {
        saved_bytes[each.tensor] =
            weight_bytes_of(each.stage, draft) - weight_bytes_of(stage, draft);
      }
      const TensorId name = each.carries() ? names[each.tensor] = draft.new_tensor() : each.tensor;
      stages.push_back({name, std::move(stage)});
    }
    for (const auto& [sums, saved] : saved_bytes) {
      if (!add_offsets(stages, sums, shares.at(sums), saved + offsets_allowance, draft)) {
        return std::nullopt;
      }
    }
    offer.replace(place, draft.close(std::move(stages)));
  }
  return offer;
}

/// Leaves as tiny only the filters that are proved to make no difference.
void revive_influential(std::vector<Filter>& filters, const Reach& reach, const Draft& draft) {
  if (std::ranges::count(filters, Filter::Tiny) == 0) {
    return;
  }
  const std::vector<double> influences = influence_of_channels(reach, draft);
  for (size_t i = 0; i < filters.size(); ++i) {
    const bool is_proved = influences[i] * std::numeric_limits<float>::max() < negligible;
    if (filters[i] == Filter::Tiny && !is_proved) {
      filters[i] = Filter::Alive;
    }
  }
}

}  // namespace

std::vector<Offer> drop_dead_channels(const Model& model, Draft& draft) {
  const Readers readers = readers_in(model);
  std::vector<Offer> offers;
  std::set<size_t> claimed;
  for (size_t start = 0; start < model.tasks.size(); ++start) {
    const Task& task = model.tasks[start];
    const bool of_floats = is_float(task.workload.stages.front().body->type);
    std::vector<Filter> filters = filters_of(task);
    if (claimed.contains(start) || droppable(filters, of_floats).empty()) {
      continue;
    }
    const std::optional<Reach> reach = follow_channels(model, readers, start, draft);
    const auto is_claimed = [&](const Reach::value_type& each) {
      return claimed.contains(each.first);
    };
    if (!reach || std::ranges::any_of(*reach, is_claimed)) {
      continue;
    }
    revive_influential(filters, *reach, draft);
    const Channels dropped = droppable(filters, of_floats);
    if (dropped.empty() || (of_floats && !passes_nan(*reach, dropped.front(), draft))) {
      continue;
    }
    if (std::optional<Offer> offer = offer_without(dropped, *reach, draft)) {
      offers.push_back(*std::move(offer));
      for (const auto& [place, stages] : *reach) {
        claimed.insert(place);
      }
    }
  }
  return offers;
}

}  // namespace whet::alternatives
