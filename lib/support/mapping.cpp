#include "whet/support/mapping.h"

#include <csignal>
#include <cstdio>
#include <list>
#include <memory>
#include <mutex>

#include <llvm/Support/MemoryBuffer.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/roles.h"
#include "whet/support/text.h"

namespace whet {
namespace {

namespace fs = std::filesystem;

/// A smaller file is not worth a mapping and a descriptor.
constexpr uint64_t least_mapped_bytes = 1 << 14;

class Mapping;

/// The process's live mappings. No mapped byte is read under the mutex, so the handler of a fault
/// in one may take it.
struct Registry {
  std::mutex mutex;
  std::list<const Mapping*> mappings;
  int truncation_status = 0;
};

/// Never destroyed, since a static object may hold a mapping.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

class Mapping : public Bytes::Owner {
 public:
  explicit Mapping(const fs::path& path)
      : name_(path.string()),
        truncation_message_(printable("error: " + name_) +
                            ": the file was cut short or became unreadable while whet was using "
                            "it; run whet again\n"),
        file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_ || ::fstat(descriptor(), &opened_) != 0) {
      throw UserError("{}: {}", name_, last_system_error());
    }
    auto buffer = llvm::MemoryBuffer::getOpenFile(descriptor(), name_, opened_.st_size,
                                                  /*RequiresNullTerminator=*/false);
    if (!buffer) {
      throw UserError("{}: {}", name_, buffer.getError().message());
    }
    buffer_ = std::move(*buffer);
    const std::scoped_lock lock(registry().mutex);
    registry().mappings.push_back(this);
  }

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  ~Mapping() override {
    const std::scoped_lock lock(registry().mutex);
    registry().mappings.remove(this);
  }

  /// LLVM's dontNeedIfMmap() calls posix_madvise(), which glibc ignores.
  void page_out() const override {
    if (buffer_->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap) {
      ::madvise(const_cast<char*>(view().data()), view().size(), MADV_DONTNEED);
    }
  }

  std::string_view view() const { return buffer_->getBuffer(); }
  const std::string& truncation_message() const { return truncation_message_; }

  bool contains(const void* address) const {
    const std::less<const void*> before;
    return !before(address, buffer_->getBufferStart()) && before(address, buffer_->getBufferEnd());
  }

  void require_unchanged() const {
    struct stat now{};
    if (::fstat(descriptor(), &now) != 0 || now.st_size != opened_.st_size ||
        now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec) {
      throw UserError(
          "{}: the file was changed while whet was using it\n"
          "  run whet again; to replace a file in use, write a new one and rename it",
          name_);
    }
  }

 private:
  struct Closer {
    void operator()(FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  int descriptor() const { return ::fileno(file_.get()); }

  std::string name_;
  std::string truncation_message_;  ///< Made ahead, since a signal's handler may not allocate.
  /// Stays open, so that the mapped file is the one watched, whatever becomes of its name.
  std::unique_ptr<FILE, Closer> file_;
  struct stat opened_{};
  std::unique_ptr<llvm::MemoryBuffer> buffer_;
};

/// A model may have a file for each tensor. Half of the process's descriptors are left for others.
bool has_descriptor_to_spare() {
  const std::scoped_lock lock(registry().mutex);
  return std::ssize(registry().mappings) < ::sysconf(_SC_OPEN_MAX) / 2;
}

void on_bus_error(int number, siginfo_t* fault, void* /*context*/) {
  if (fault->si_code == BUS_ADRERR) {
    const std::scoped_lock lock(registry().mutex);
    for (const Mapping* mapping : registry().mappings) {
      if (mapping->contains(fault->si_addr)) {
        write_all(STDERR_FILENO, mapping->truncation_message());
        ::_exit(registry().truncation_status);
      }
    }
  }
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

}  // namespace

Bytes map_file(const fs::path& path, uint64_t limit) {
  std::error_code not_regular;
  const uint64_t size = fs::file_size(path, not_regular);
  // LLVM would read an endless device without a limit. read_file() refuses what is too large.
  if (not_regular || size < least_mapped_bytes || size > limit || !has_descriptor_to_spare()) {
    return Bytes(read_file(path, limit));
  }
  FileRoles::declare(path, Role::Input);
  const auto mapping = std::make_shared<const Mapping>(path);
  return {mapping, mapping->view()};
}

void require_unchanged_mappings() {
  const std::scoped_lock lock(registry().mutex);
  for (const Mapping* mapping : registry().mappings) {
    mapping->require_unchanged();
  }
}

void exit_on_truncated_mappings(int status) {
  registry().truncation_status = status;
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
}

}  // namespace whet
