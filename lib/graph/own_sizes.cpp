#include "own_sizes.h"

#include <algorithm>

#include <fmt/format.h>

#include "whet/workload/sized.h"

namespace whet {
namespace {

using Atom = Index::Atom;

/// For each pair of stages, whether the second views the first's result as that lies.
std::vector<bool> likenesses(const std::vector<NamedStage>& stages) {
  std::vector<bool> alike;
  for (const auto& [tensor, producer] : stages) {
    for (const NamedStage& reader : stages) {
      alike.push_back(views_alike(reader.stage.body, tensor, producer.actual_shape()));
    }
  }
  return alike;
}

/// Stages that came to view a tensor differently could no longer be scheduled together.
std::vector<NamedStage> joined_if_all_agree(const std::vector<NamedStage>& stages) {
  std::vector<NamedStage> joined = stages;
  for (NamedStage& each : joined) {
    each.stage = with_varying_axes_joined(each.stage);
  }
  return std::ranges::equal(likenesses(stages), likenesses(joined), std::less_equal()) ? joined
                                                                                       : stages;
}

/// The outermost atoms that have no variable, in order of first use.
std::vector<Atom> size_atoms_of(const std::vector<NamedStage>& stages) {
  std::vector<Atom> atoms;
  const auto note = [&](const Atom& atom) -> std::optional<Index> {
    if (atom.has_variables()) {
      return std::nullopt;
    }
    if (std::ranges::count(atoms, atom) == 0) {
      atoms.push_back(atom);
    }
    return Index(Index::Term{atom});
  };
  for (const NamedStage& each : stages) {
    for (const Index& index : sized_indices_of(each.stage)) {
      index.replace(note);
    }
  }
  return atoms;
}

/// Whether an atom is made of others that are known, as a strided layer's width is of its input's.
bool follows_from(const Atom& atom, const std::vector<Atom>& known) {
  const auto is_covered = [&](const Atom& part) {
    return std::ranges::count(known, part) > 0 || follows_from(part, known);
  };
  if (atom.dividend) {
    return std::ranges::all_of(atom.dividend->terms(), is_covered, &Index::Term::atom);
  }
  return atom.factors && std::ranges::all_of(*atom.factors, is_covered);
}

}  // namespace

Renamed with_own_sizes(std::vector<NamedStage> stages) {
  if (size_atoms_of(stages).empty()) {
    return {std::move(stages)};
  }
  Renamed renamed{joined_if_all_agree(stages)};
  const std::vector<Atom> atoms = size_atoms_of(renamed.stages);
  std::map<Atom, Index> names;
  for (const Atom& atom : atoms) {
    if (!follows_from(atom, atoms)) {
      const Size meaning(Index(Index::Term{atom}));
      const size_t number = renamed.variables.size();
      renamed.variables.push_back(
          {number, fmt::format("n{}", number), {meaning.least(), meaning.most()}});
      renamed.meanings.push_back(meaning);
      names.emplace(atom, renamed.variables.back());
    }
  }
  const auto name_of = [&](const Atom& atom) {
    const auto found = names.find(atom);
    return found == names.end() ? std::nullopt : std::optional(found->second);
  };
  for (NamedStage& each : renamed.stages) {
    each.stage = with_sizes(each.stage, [&](const Index& index) { return index.replace(name_of); });
  }
  return renamed;
}

}  // namespace whet
