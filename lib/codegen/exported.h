// The functions that every library has, whatever it runs on.
#pragma once

#include <string>
#include <string_view>

#include "vectors.h"
#include "whet/codegen/library.h"

namespace whet::codegen {

/// Sections whose names have this hold what a program need not call. A linker that collects unused
/// sections leaves them out.
inline constexpr std::string_view optional_mark = ".optional.";

/// Declares a function in such a section, and begins its body.
llvm::Function* begin_optional(Builder& builder, llvm::Module& output, const std::string& name,
                               llvm::Type* result, const std::vector<llvm::Type*>& parameters = {});
/// A C string in such a section.
llvm::Constant* optional_text(llvm::Module& output, const std::string& name, std::string_view text);

/// The types of NAME_call's parameters.
std::vector<llvm::Type*> parameters_of_call(Builder& builder);

/// NAME_describe, NAME_state_size and NAME_reset.
void define_companions(llvm::Module& output, const LibraryContents& contents);

}  // namespace whet::codegen
