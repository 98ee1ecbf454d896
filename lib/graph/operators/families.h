// The rows of the operator table, a family to a file. table.cpp lists the families.
#pragma once

#include <vector>

#include "whet/graph/operators.h"

namespace whet {

std::vector<Operator> convolution_operators();
std::vector<Operator> pool_operators();
std::vector<Operator> product_operators();
std::vector<Operator> quantization_operators();
std::vector<Operator> softmax_operators();

}  // namespace whet
