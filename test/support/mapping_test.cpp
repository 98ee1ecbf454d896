#include "whet/support/mapping.h"

#include <bit>
#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testing.h"
#include "whet/support/hash.h"
#include "whet/support/npy.h"
#include "whet/support/roles.h"

namespace whet::testing {
namespace {

namespace fs = std::filesystem;

/// Large enough to be mapped.
constexpr int64_t file_bytes = 1 << 18;

struct LargeFile {
  LargeFile() {
    write_file(path, content);
    // File times are coarse, and a test writes again at once.
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }

  Bytes map() const { return map_file(path, file_bytes); }

  TemporaryFolder folder;
  fs::path path = folder / "weights";
  std::string content = std::string(file_bytes, 'a');
};

void overwrite_last_byte(const fs::path& path) {
  std::fstream(path).seekp(-1, std::ios::end).put('b');
}

/// Runs `action` in a process of its own, whose errors go to `messages`. Returns what wait() gives.
int status_of(const std::function<void()>& action, const fs::path& messages) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::dup2(::creat(messages.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    try {
      action();
    } catch (const Error&) {
      ::_exit(EXIT_FAILURE);
    }
    ::_exit(EXIT_SUCCESS);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a slice of a mapped file outlives the whole, and being paged out") {
  const LargeFile file;
  Bytes bytes = file.map();
  CHECK(bytes.view() == file.content);
  bytes = bytes.slice(bytes.view().substr(file_bytes - 3));
  bytes.page_out();
  CHECK(bytes.view() == "aaa");
}

TEST_CASE("paging out gives a mapped file's memory back") {
  const LargeFile file;
  const Bytes bytes = file.map();
  const auto is_resident = [&] {
    // The kernel has a word for each page, whose top bit says whether the page is present.
    const auto page = reinterpret_cast<uintptr_t>(bytes.view().data()) / ::getpagesize();
    uint64_t word = 0;
    const int pages = ::open("/proc/self/pagemap", O_RDONLY);
    REQUIRE(::pread(pages, &word, sizeof(word), page * sizeof(word)) == sizeof(word));
    ::close(pages);
    return std::countl_one(word) > 0;
  };
  CHECK(bytes.view() == file.content);
  CHECK(is_resident());
  bytes.page_out();
  CHECK_FALSE(is_resident());
}

TEST_CASE("a file is mapped with the errors and the role that reading it has") {
  const LargeFile file;
  CHECK_THROWS_WITH(map_file(file.folder / "absent", 1), contains("absent: No such file"));
  CHECK_THROWS_WITH(map_file(file.folder.path(), 1), contains("Is a directory"));
  CHECK_THROWS_WITH(map_file(file.path, file_bytes - 1), contains("larger than the limit"));
  CHECK_THROWS_WITH(map_file("/dev/zero", file_bytes), contains("larger than the limit"));
  CHECK(map_file("/dev/null", 1).size() == 0);
  const FileRoles job;
  FileRoles::declare(file.path, Role::Output);
  CHECK_THROWS_WITH(file.map(), contains("the same file as the input"));
}

TEST_CASE("a file that changes under its mapping is named, for as long as it is mapped") {
  const LargeFile file;
  Bytes bytes = file.map();
  CHECK_NOTHROW(require_unchanged_mappings());
  SECTION("in its content") {
    overwrite_last_byte(file.path);
  }
  SECTION("in its size alone") {
    const fs::file_time_type written = fs::last_write_time(file.path);
    fs::resize_file(file.path, 1);
    fs::last_write_time(file.path, written);
  }
  SECTION("under another name") {
    fs::rename(file.path, file.folder / "moved");
    overwrite_last_byte(file.folder / "moved");
  }
  CHECK_THROWS_WITH(require_unchanged_mappings(), contains("weights: the file was changed"));
  bytes = {};
  CHECK_NOTHROW(require_unchanged_mappings());
}

TEST_CASE("replacing or deleting a mapped file changes nothing") {
  const LargeFile file;
  const Bytes bytes = file.map();
  write_file(file.path, "other");
  CHECK_NOTHROW(require_unchanged_mappings());
  fs::remove(file.path);
  CHECK_NOTHROW(require_unchanged_mappings());
  CHECK(bytes.view() == file.content);
}

TEST_CASE("reading what was cut off a mapped file ends a program with one line") {
  const LargeFile file;
  const auto read_after_cut = [&] {
    exit_on_truncated_mappings(2);
    const Bytes bytes = file.map();
    fs::resize_file(file.path, 0);
    Hash::of(bytes.view());
  };
  const int status = status_of(read_after_cut, file.folder / "messages");
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 2));
  const std::string messages = read_file(file.folder / "messages");
  CHECK(messages.starts_with("error: " + file.path.string() + ": the file was cut short"));
  CHECK(messages.find('\n') == messages.size() - 1);
}

TEST_CASE("another bus error is not blamed on a mapped file") {
  const LargeFile file;
  const auto raise_another = [&] {
    exit_on_truncated_mappings(2);
    const Bytes bytes = file.map();
    static_cast<void>(std::raise(SIGBUS));
  };
  const int status = status_of(raise_another, file.folder / "messages");
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS));
}

TEST_CASE("more files can be held than a process may have open") {
  constexpr int most_open = 64;
  const LargeFile file;
  const auto hold_many = [&] {
    const rlimit few{.rlim_cur = most_open, .rlim_max = most_open};
    ensure(::setrlimit(RLIMIT_NOFILE, &few) == 0, "the limit cannot be lowered");
    Rope held;
    for (int count = 0; count < 2 * most_open; ++count) {
      held.append(file.map());
    }
  };
  CHECK(status_of(hold_many, file.folder / "messages") == 0);
}

TEST_CASE("an array that needs no conversion shares the bytes of its .npy file") {
  const LargeFile file;
  write_file(file.path, encode_npy({{DType::I8, {file_bytes}}, file.content}));
  const Tensor shared = read_npy(file.path);
  const Tensor converted = read_npy(file.path, DType::I16);
  overwrite_last_byte(file.path);
  CHECK(shared.word(file_bytes - 1) == 'b');
  CHECK(converted.word(file_bytes - 1) == 'a');
}

}  // namespace
}  // namespace whet::testing
