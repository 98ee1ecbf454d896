#include "sizes.h"

#include <llvm/IR/Module.h>

#include "symbols.h"
#include "whet/support/arithmetic.h"

namespace whet::codegen {
namespace {

llvm::Value* slot_of(Builder& builder, llvm::Value* array, size_t place) {
  return past(builder, array, static_cast<int64_t>(place * sizeof(int64_t)));
}

/// One comparison, since a value below the range wraps to far above it.
llvm::Value* is_in(Builder& builder, llvm::Value* value, const Interval& range) {
  const auto number = [&](int64_t n) { return llvm::ConstantInt::getSigned(value->getType(), n); };
  return builder.CreateICmpULE(builder.CreateSub(value, number(range.min)),
                               number(range.max - range.min));
}

}  // namespace

RunSizes::RunSizes(Builder& builder, const SizeTable& table, llvm::Value* array)
    : builder_(builder) {
  for (const SizeVariable& size : table.given()) {
    llvm::Value* wide =
        builder.CreateLoad(builder.getInt64Ty(), slot_of(builder, array, size.number));
    given_.push_back(builder.CreateTrunc(wide, size_type(builder)));
  }
}

llvm::Value* RunSizes::is_within(const Size& size, const Interval& range) const {
  return is_in(builder_, value_of(size), range);
}

void RunSizes::store(std::span<const Size> sizes, llvm::Value* array, size_t first) const {
  for (const Size& size : sizes) {
    builder_.CreateStore(builder_.CreateSExt(value_of(size), builder_.getInt64Ty()),
                         slot_of(builder_, array, first++));
  }
}

llvm::Value* RunSizes::number(int64_t value) const {
  return llvm::ConstantInt::getSigned(size_type(builder_), value);
}

llvm::Value* RunSizes::value_of(const Index& index) const {
  llvm::Value* sum = number(index.constant());
  for (const auto& [atom, coefficient] : index.terms()) {
    sum = builder_.CreateAdd(builder_.CreateMul(value_of(atom), number(coefficient)), sum);
  }
  return sum;
}

llvm::Value* RunSizes::value_of(const Index::Atom& atom) const {
  if (atom.size) {
    return given_[atom.size->number];
  }
  if (atom.factors) {
    llvm::Value* product = number(1);
    for (const Index::Atom& factor : *atom.factors) {
      product = builder_.CreateMul(value_of(factor), product);
    }
    return product;
  }
  // An Index rounds down, so the dividend is lifted until it is not negative.
  const int64_t lift = std::max<int64_t>(-floor_div(atom.dividend->bounds().min, atom.divisor), 0);
  llvm::Value* dividend = value_of(*atom.dividend + (lift * atom.divisor));
  return atom.kind == Index::Atom::Kind::Remainder
             ? builder_.CreateURem(dividend, number(atom.divisor))
             : builder_.CreateSub(builder_.CreateUDiv(dividend, number(atom.divisor)),
                                  number(lift));
}

llvm::Function* define_resolver(llvm::Module& output, const std::string& name,
                                const Module& module) {
  Builder builder(output.getContext());
  llvm::Function* resolver = declare(output, name, builder.getInt32Ty(), {builder.getPtrTy()});
  begin_body(builder, resolver);
  const auto require = [&](llvm::Value* condition) {
    emit_if(builder, builder.CreateNot(condition),
            [&] { builder.CreateRet(status_code(builder, Status::SizeOutOfRange)); });
  };
  llvm::Value* array = resolver->getArg(0);
  const SizeTable& table = module.size_table;
  require(builder.CreateIsNotNull(array));
  for (const SizeVariable& size : table.given()) {
    llvm::Value* value =
        builder.CreateLoad(builder.getInt64Ty(), slot_of(builder, array, size.number));
    require(is_in(builder, value, size.range));
  }
  const RunSizes sizes(builder, table, array);
  for (const auto& [one, other] : table.conditions()) {
    require(builder.CreateICmpEQ(sizes.value_of(one), sizes.value_of(other)));
  }
  const size_t given = table.given().size();
  sizes.store(std::span(module.listed_sizes).subspan(given), array, given);
  builder.CreateRet(status_code(builder, Status::Done));
  return resolver;
}

}  // namespace whet::codegen
