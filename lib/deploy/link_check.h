// The second half of the check: the linked model must give the very bits that its kernels gave in
// separate buffers. That tests the plan's buffers and constants, and all the code around them.
#pragma once

#include "step_check.h"
#include "whet/codegen/library.h"

namespace whet {

/// What a worker runs to check an object: the shared library that it links into, unless its back
/// end has given it a stand-in.
Program program_of(const LibraryObject& object, const Target& target);

/// Throws UserError, with the way out, unless the worker can run such a program of the target.
void require_checkable(const Target& target, const WorkerInfo& worker);

/// Throws WrongCode. An output can be blind to much, as a class's number
/// is, so the tensors that are left in the workspace are compared too.
void check_linked(const Model& model, const Plan& plan, const Program& linked,
                  const Witness& witness, Worker& worker);

}  // namespace whet
