#include "blobs.h"

#include <cerrno>
#include <new>
#include <system_error>

#include <sys/mman.h>

#include "pages.h"

namespace whet::worker {
namespace {

void require_file(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category(), "it cannot hold the library");
  }
}

template <typename Map>
const auto& look_up(const Map& blobs, protocol::BlobId id) {
  const auto found = blobs.find(id);
  if (found == blobs.end()) {
    throw protocol::Malformed("a job refers to data that was not sent");
  }
  return found->second;
}

}  // namespace

MemoryFile::MemoryFile() {
  std::FILE* opened = ::fdopen(::memfd_create("model", MFD_CLOEXEC), "w");
  require_file(opened != nullptr);
  file_.reset(opened, std::fclose);
}

void MemoryFile::append(std::string_view bytes) {
  require_file(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size() &&
               std::fflush(file_.get()) == 0);
}

std::string MemoryFile::path() const {
  return "/proc/self/fd/" + std::to_string(::fileno(file_.get()));
}

void Blobs::store(const protocol::Store& store) {
  if (store.total_bytes > physical_memory() || store.total_bytes > SIZE_MAX / 2) {
    throw std::bad_alloc();
  }
  if (store.is_library) {
    libraries_[store.id].append(store.part);
    return;
  }
  std::string& bytes = data_[store.id];
  bytes.reserve(store.total_bytes);
  bytes += store.part;
}

void Blobs::drop(protocol::BlobId id) {
  data_.erase(id);
  libraries_.erase(id);
}

std::string_view Blobs::data(protocol::BlobId id) const {
  return look_up(data_, id);
}

const MemoryFile& Blobs::library(protocol::BlobId id) const {
  return look_up(libraries_, id);
}

}  // namespace whet::worker
