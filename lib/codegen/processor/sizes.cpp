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

SizeStore SizeStore::open(Builder& builder, const SizeTable& table, llvm::Value* given) {
  SizeStore store{table, given};
  const std::span inner = table.inner();
  if (!inner.empty()) {
    store.inner = local_variable(builder, llvm::ArrayType::get(builder.getInt64Ty(), inner.size()));
  }
  // One that is measured in a branch may be read although the branch was not taken.
  for (const SizeVariable& size : inner) {
    builder.CreateStore(builder.getInt64(size.range.min), store.address_of(builder, size.number));
  }
  return store;
}

llvm::Value* SizeStore::address_of(Builder& builder, size_t variable) const {
  const size_t count = table.given().size();
  return variable < count ? slot_of(builder, given, variable)
                          : slot_of(builder, inner, variable - count);
}

llvm::Value* RunSizes::is_within(const Size& size, const Interval& range) {
  return is_in(builder_, value_of(size), range);
}

void RunSizes::write(const Size& size, llvm::Value* array, size_t place) {
  builder_.CreateStore(builder_.CreateSExt(value_of(size), builder_.getInt64Ty()),
                       slot_of(builder_, array, place));
}

llvm::Value* RunSizes::variable(size_t which) {
  if (const auto known = variables_.find(which); known != variables_.end()) {
    return known->second;
  }
  const Sizes operands = store_.table.operands_of(which);
  if (operands.empty()) {
    llvm::Value* wide =
        builder_.CreateLoad(builder_.getInt64Ty(), store_.address_of(builder_, which));
    return variables_[which] = builder_.CreateTrunc(wide, size_type(builder_));
  }
  llvm::Value* one = value_of(operands[0]);
  return variables_[which] =
             builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, one, value_of(operands[1]));
}

llvm::Value* RunSizes::number(int64_t value) const {
  return llvm::ConstantInt::getSigned(size_type(builder_), value);
}

llvm::Value* RunSizes::value_of(const Index& index) {
  llvm::Value* sum = number(index.constant());
  for (const auto& [atom, coefficient] : index.terms()) {
    sum = builder_.CreateAdd(builder_.CreateMul(value_of(atom), number(coefficient)), sum);
  }
  return sum;
}

llvm::Value* RunSizes::value_of(const Index::Atom& atom) {
  if (atom.size) {
    return variable(atom.size->number);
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
  RunSizes sizes(builder, {table, array});
  for (const auto& [one, other] : table.conditions()) {
    require(builder.CreateICmpEQ(sizes.value_of(one), sizes.value_of(other)));
  }
  for (size_t place = table.given().size(); place < module.listed_sizes.size(); ++place) {
    const Size& size = module.listed_sizes[place];
    sizes.write(table.depends_on_data(size) ? size.most() : size, array, place);
  }
  builder.CreateRet(status_code(builder, Status::Done));
  return resolver;
}

}  // namespace whet::codegen
