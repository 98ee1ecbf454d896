#pragma once

#include <functional>
#include <string>
#include <vector>

#include "whet/workload/expr.h"

namespace whet {

struct ExprText {
  /// "t0 = ...", for each computation that is needed more than once.
  std::vector<std::string> definitions;
  std::string value;
};

/// Equal expressions give equal texts, however their nodes are shared.
ExprText print(const Expr& expr, const VarNamer& variable,
               const std::function<std::string(TensorId)>& tensor);

}  // namespace whet
