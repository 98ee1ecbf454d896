#include "linker.h"

#include <mutex>

#include <lld/Common/Driver.h>

#include "whet/support/error.h"

LLD_HAS_DRIVER(elf)

namespace whet::codegen {

void run_linker(const std::vector<std::string>& arguments) {
  std::vector<const char*> words{"ld.lld", "-z", "noexecstack", "--threads=1", "--no-undefined"};
  for (const std::string& argument : arguments) {
    words.push_back(argument.c_str());
  }
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  if (lld::lldMain(words, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0) {
    throw EnvironmentError("the code cannot be linked: {}", messages);
  }
}

}  // namespace whet::codegen
