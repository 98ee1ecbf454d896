#include "routines.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "bitcode.h"
#include "runtime/status.h"
#include "symbols.h"
#include "whet/codegen/program.h"
#include "whet/support/error.h"

namespace whet::codegen {
namespace {

static_assert(static_cast<Status>(StatusDone) == Status::Done);
static_assert(static_cast<Status>(StatusNoGpu) == Status::NoGpu);
static_assert(static_cast<Status>(StatusGpuFailure) == Status::GpuFailure);
static_assert(static_cast<Status>(StatusMisaligned) == Status::Misaligned);

std::unique_ptr<llvm::Module> read_bitcode(std::string_view file, const llvm::Module& output) {
  const EmbeddedFiles files = embedded_bitcode();
  const std::string name =
      fmt::format("{}.{}.bc", file, output.getDataLayout().getPointerSizeInBits());
  if (!files.contains(name)) {
    throw InternalError("there is no bitcode of {}.c", file);
  }
  auto module = llvm::parseBitcodeFile({files.at(name), file}, output.getContext());
  if (!module) {
    throw InternalError("the bitcode of {}.c cannot be read: {}", file,
                        llvm::toString(module.takeError()));
  }
  return std::move(*module);
}

/// Clang had to be told of some machine. This forgets which.
void retarget(llvm::Module& module, const llvm::Module& output) {
  module.setTargetTriple(output.getTargetTriple());
  module.setDataLayout(output.getDataLayout());
  while (!module.named_metadata_empty()) {
    module.eraseNamedMetadata(&*module.named_metadata_begin());
  }
  for (llvm::Function& function : module) {
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu"}) {
      function.removeFnAttr(attribute);
    }
  }
}

/// Functions of the system keep their names, and so do LLVM's own lists, as that of constructors.
void add_prefix(llvm::Module& module, const std::string& prefix) {
  for (llvm::GlobalValue& symbol : module.global_values()) {
    const bool is_imported = llvm::isa<llvm::Function>(symbol) && symbol.isDeclaration();
    if (!is_imported && !symbol.getName().starts_with("llvm.")) {
      symbol.setName(prefix + symbol.getName().str());
    }
  }
}

}  // namespace

// No name in C has a dot.
Routines::Routines(llvm::Module& output, std::string_view file)
    : output_(output), prefix_(std::string(file) + ".") {
  link(file, nullptr);
}

Routines::Routines(llvm::Module& output, std::string_view file, const Target& target,
                   const std::string& edition)
    : output_(output), prefix_(edition + std::string(file) + ".") {
  link(file, &target);
}

void Routines::link(std::string_view file, const Target* target) {
  const auto is_ours = [&](const llvm::GlobalValue& symbol) {
    return symbol.getName().starts_with(prefix_);
  };
  if (llvm::any_of(output_.global_values(), is_ours)) {
    return;
  }
  std::unique_ptr<llvm::Module> module = read_bitcode(file, output_);
  retarget(*module, output_);
  for (llvm::Function& function : *module) {
    if (target != nullptr && !function.isDeclaration()) {
      compile_for(function, *target);
    }
  }
  add_prefix(*module, prefix_);
  if (llvm::Linker::linkModules(output_, std::move(module))) {
    throw InternalError("{}.c cannot be linked", file);
  }
  for (llvm::GlobalValue& symbol : output_.global_values()) {
    if (is_ours(symbol) && !symbol.isDeclaration() && !symbol.hasLocalLinkage()) {
      symbol.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
}

llvm::GlobalValue* Routines::find(std::string_view name) const {
  llvm::GlobalValue* symbol = output_.getNamedValue(prefix_ + std::string(name));
  if (symbol == nullptr) {
    throw InternalError("{}c has no '{}'", prefix_, name);
  }
  return symbol;
}

void Routines::export_as(std::string_view name, const std::string& exported_name) const {
  llvm::GlobalValue* symbol = find(name);
  symbol->setName(exported_name);
  symbol->setLinkage(llvm::GlobalValue::ExternalLinkage);
}

void Routines::export_all() const {
  for (llvm::Function& function : output_) {
    if (llvm::StringRef name = function.getName(); name.consume_front(prefix_)) {
      function.setSection(".text." + name.str());
      export_as(name, name.str());
    }
  }
}

void Routines::define(std::string_view name, const Scalar& value) {
  llvm::GlobalVariable* declaration = find_extern(name);
  replace(declaration, constant_of(value, declaration->getValueType()));
}

void Routines::define_array(std::string_view name, std::span<const Struct> elements) {
  llvm::GlobalVariable* declaration = find_extern(name);
  ensure(declaration->getValueType()->isArrayTy(), "a routine is given an array for a scalar");
  llvm::Type* type = declaration->getValueType()->getArrayElementType();
  std::vector<llvm::Constant*> constants;
  for (const Struct& members : elements) {
    constants.push_back(constant_of(members, type));
  }
  replace(declaration,
          llvm::ConstantArray::get(llvm::ArrayType::get(type, constants.size()), constants));
}

llvm::GlobalVariable* Routines::find_extern(std::string_view name) const {
  auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(find(name));
  if (variable == nullptr || !variable->isDeclaration()) {
    throw InternalError("'{}' of {}c is defined already", name, prefix_);
  }
  return variable;
}

llvm::Constant* Routines::constant_of(const Scalar& value, llvm::Type* type) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    ensure(type->isIntegerTy(), "a routine is given a number for something else");
    const unsigned bits = type->getIntegerBitWidth();
    ensure(llvm::isIntN(bits, *number) || llvm::isUIntN(bits, *number),
           "a routine is given a number that does not fit");
    return llvm::ConstantInt::get(type, *number, /*IsSigned=*/*number < 0);
  }
  ensure(type->isPointerTy(), "a routine is given a pointer for something else");
  if (const auto* text = std::get_if<std::string>(&value)) {
    llvm::Constant* characters = llvm::ConstantDataArray::getString(output_.getContext(), *text);
    return new llvm::GlobalVariable(output_, characters->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, characters);
  }
  return std::get<llvm::Constant*>(value);
}

llvm::Constant* Routines::constant_of(const Struct& members, llvm::Type* type) {
  auto* struct_type = llvm::dyn_cast<llvm::StructType>(type);
  ensure(struct_type != nullptr && members.size() <= struct_type->getNumElements(),
         "a routine is given more members than its struct has");
  std::vector<llvm::Constant*> constants;
  for (llvm::Type* member : struct_type->elements()) {
    const size_t place = constants.size();
    constants.push_back(place < members.size() ? constant_of(members[place], member)
                                               : llvm::Constant::getNullValue(member));
  }
  return llvm::ConstantStruct::get(struct_type, constants);
}

/// A declaration cannot just be given the value, since an array's type has its length.
void Routines::replace(llvm::GlobalVariable* declaration, llvm::Constant* value) {
  auto* definition = new llvm::GlobalVariable(output_, value->getType(), declaration->isConstant(),
                                              llvm::GlobalValue::InternalLinkage, value);
  definition->setAlignment(declaration->getAlign());
  definition->takeName(declaration);
  declaration->replaceAllUsesWith(definition);
  declaration->eraseFromParent();
}

}  // namespace whet::codegen
