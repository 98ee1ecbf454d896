// What is no tensor expression is written in C, in runtime/. The build compiles each file there to
// bitcode, once for each width of pointers, and whet carries it.
//
// So a file must be right for any processor. It includes only the freestanding headers, declares
// for itself what it calls of the system, has no inline assembly, and passes nothing but scalars
// and pointers. What differs from model to model, it declares as `extern` data.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "whet/target/target.h"

namespace llvm {
class Constant;
class GlobalValue;
class GlobalVariable;
class Module;
class Type;
}  // namespace llvm

namespace whet::codegen {

/// One of those files, as part of a module. Its symbols are private unless they are exported, and
/// cannot clash with any others. A name or a type that the file lacks is an InternalError.
class Routines {
 public:
  /// A value for an integer of any width, for a pointer to text, or for any other pointer.
  using Scalar = std::variant<int64_t, std::string, llvm::Constant*>;
  /// Values for the members of a struct, in order. As in C, those that are left out are zeros.
  using Struct = std::vector<Scalar>;

  /// Links runtime/FILE.c into `output`, unless it is there already. Its functions are compiled for
  /// the instruction set's baseline.
  Routines(llvm::Module& output, std::string_view file);
  /// A copy of its own for one edition of a library, which uses all of the target's features.
  Routines(llvm::Module& output, std::string_view file, const Target& target,
           const std::string& edition);

  /// A function or a variable that is not `static`.
  llvm::GlobalValue* find(std::string_view name) const;
  void export_as(std::string_view name, const std::string& exported_name) const;
  /// Every function by its own name, and in a section that a linker can drop.
  void export_all() const;

  /// Gives a value to an `extern` scalar, or to an `extern` array of structs.
  void define(std::string_view name, const Scalar& value);
  void define_array(std::string_view name, std::span<const Struct> elements);

 private:
  void link(std::string_view file, const Target* target);
  llvm::GlobalVariable* find_extern(std::string_view name) const;
  llvm::Constant* constant_of(const Scalar& value, llvm::Type* type);
  llvm::Constant* constant_of(const Struct& members, llvm::Type* type);
  void replace(llvm::GlobalVariable* declaration, llvm::Constant* value);

  llvm::Module& output_;
  std::string prefix_;  ///< Of the file's symbols in the module.
};

}  // namespace whet::codegen
