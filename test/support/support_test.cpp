#include <cmath>

#include "testing.h"
#include "whet/support/arithmetic.h"
#include "whet/support/file.h"
#include "whet/support/hash.h"
#include "whet/support/npy.h"
#include "whet/support/random.h"
#include "whet/support/roles.h"
#include "whet/support/tensor.h"
#include "whet/support/text.h"

namespace whet::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

TEST_CASE("division rounds in the stated direction") {
  for (int64_t value = -9; value <= 9; ++value) {
    CHECK(floor_div(value, 4) == std::floor(value / 4.0));
    CHECK(ceil_div(value, 4) == std::ceil(value / 4.0));
    CHECK(floor_mod(value, 4) == (value & 3));
    CHECK(round_up(value, 4) == ((value + 3) & ~3));
  }
}

TEST_CASE("hashes are XXH3's, and read back from their text") {
  CHECK(Hash::of("").hex() == "99aa06d3014798d86001c324468d497f");
  CHECK(Hash::parse(Hash::of("whet").hex()) == Hash::of("whet"));
  CHECK_FALSE(Hash::parse("99aa"));
  CHECK_FALSE(Hash::parse(std::string(31, '0') + "g"));
}

TEST_CASE("random numbers are the standard's Mersenne twister, within their bounds") {
  Random random(5489);
  for (int i = 1; i < 10'000; ++i) {
    const int64_t value = random.between(-2, 3);
    REQUIRE((value >= -2 && value <= 3));
  }
  CHECK(random.bits() == 9981545732273789042U);
}

TEST_CASE("text is split, parsed, matched and made printable") {
  CHECK(join(split(",a, b,,c ", ", "), "+") == "a+b+c");
  CHECK(parse_integer("-12") == -12);
  for (const char* bad : {"", "1x", " 1", "1.0", "9223372036854775808"}) {
    CHECK_FALSE(parse_integer(bad));
  }
  const std::vector<std::string> known{"conv2d", "dense"};
  CHECK_THAT(suggestion("Conv2", known), contains("'conv2d'"));
  CHECK(suggestion("softmax", known).empty());
  CHECK(printable("a\x1b[0m\n") == "a\\x1b[0m\n");
}

TEST_CASE("a zero byte in a name does not cut an error short") {
  const std::string name("a\0b", 3);
  CHECK_THROWS_WITH(in_context(name, [&] { throw UserError("'{}' is unknown", name); }),
                    R"(a\x00b: 'a\x00b' is unknown)");
}

TEST_CASE("shapes and tensors of impossible sizes are refused") {
  CHECK(element_count({}) == 1);
  CHECK(element_count({3, 0}) == 0);
  CHECK_THROWS_AS(element_count({2, -1}), UserError);
  CHECK_THROWS_AS(element_count({0, INT64_MAX, INT64_MAX}), UserError);
  CHECK_THROWS_WITH(Tensor({DType::I16, {3}}, "12345"), contains("int16[3] needs 6 bytes"));
}

TEST_CASE("a file is replaced whole or not at all") {
  const TemporaryFolder folder;
  write_file(folder / "file", "old");
  AtomicFile(folder / "file").write("abandoned");
  CHECK(read_file(folder / "file") == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);

  fs::create_symlink("file", folder / "link");
  write_file(folder / "link", "new");
  CHECK(read_file(folder / "file") == "new");

  CHECK_THROWS_WITH(read_file(folder / "file", 2), contains("larger than the limit"));
  CHECK_THROWS_AS(read_file(folder / "missing"), UserError);
  CHECK_THROWS_AS(read_file(folder.path()), UserError);
  CHECK_THROWS_AS(write_file(folder / "missing/file", ""), UserError);
}

TEST_CASE("within a job a file has one role, whichever is declared first") {
  const TemporaryFolder folder;
  write_file(folder / "first", "");
  write_file(folder / "second", "");
  {
    const FileRoles job;
    read_file(folder / "first");
    CHECK_THROWS_WITH(FileRoles::declare(folder / "./first", Role::Output),
                      contains("the output is the same file as the input"));
    FileRoles::declare(folder / "second", Role::Output);
    CHECK_THROWS_AS(read_file(folder / "second"), UserError);
  }
  const FileRoles next_job;
  CHECK_NOTHROW(read_file(folder / "second"));
}

Tensor decode(const std::string& file, std::optional<DType> wanted = {}) {
  const TemporaryFolder folder;
  write_file(folder / "array.npy", file);
  return read_npy(folder / "array.npy", wanted);
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran_order = "False") {
  const std::string header = fmt::format(
      "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", descr, fortran_order, shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST_CASE("every tensor reads back from its .npy file") {
  Random random(1);
  using enum DType;
  for (const DType dtype : {Bool, I8, U8, I16, I32, I64, F32}) {
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{2, 0}, Shape{2, 3, 4}}) {
      std::vector<Word> words(element_count(shape));
      for (Word& word : words) {
        word = dtype == Bool ? random.below(2) : static_cast<Word>(random.bits());
      }
      const Tensor tensor = Tensor::of_words({dtype, shape}, words);
      const std::string file = encode_npy(tensor);
      CHECK((file.size() - tensor.bytes().size()) % 64 == 0);
      CHECK(decode(file) == tensor);
    }
  }
  CHECK(encode_npy({{I8, {1}}, "x"})
            .starts_with("\x93NUMPY\x01\x00v\x00{'descr': '|i1', 'fortran_order': False, "
                         "'shape': (1,), } "s));
}

TEST_CASE(".npy files are read in either byte order and either order of axes") {
  CHECK(decode(npy(">i2", "2,", "\x01\x02\xff\xfe")).words() == std::vector<Word>{258, -2});
  CHECK(decode(npy("|u1", "2, 3", "\0\3\1\4\2\5"s, "True")).words() ==
        std::vector<Word>{0, 1, 2, 3, 4, 5});
}

TEST_CASE(".npy files are converted only where no more than precision is lost") {
  CHECK(decode(npy(">f8", "", "\xbf\xf8\0\0\0\0\0\0"s), DType::F32).number(0) == -1.5);
  const Tensor halves = decode(npy(">f2", "3,", "\xbe\x00\x00\x01\x7c\x00"s), DType::F32);
  CHECK(halves == Tensor::of_floats({3}, std::vector{-1.5F, 0x1p-24F, INFINITY}));
  CHECK(decode(npy("<i8", "", std::string(8, '\xff')), DType::I8).word(0) == -1);

  CHECK_THROWS_WITH(decode(npy("|u1", "", "\x80"), DType::I8),
                    contains("128 does not fit in int8"));
  CHECK_THROWS_WITH(decode(npy("<u8", "", std::string(8, '\xff')), DType::I64),
                    contains("not fit"));
  CHECK_THROWS_WITH(decode(npy(">f8", "", "\x7f\0\0\0\0\0\0\0"s), DType::F32), contains("not fit"));
  CHECK_THROWS_WITH(decode(npy("<f4", "", "1234"), DType::I8), contains("int8 is needed"));
  CHECK_THROWS_WITH(decode(npy("|i1", "", "1"), DType::F32), contains("float32 is needed"));
  CHECK_THROWS_WITH(decode(npy("<f8", "", "12345678")), contains("holds float64"));
}

TEST_CASE("a bad .npy file is refused, with its name") {
  const std::string good = npy("<i2", "2,", "1234");
  for (size_t length = 0; length < good.size(); ++length) {
    CHECK_THROWS_AS(decode(good.substr(0, length)), UserError);
  }
  CHECK_THROWS_WITH(decode("PK\3\4"), contains("array.npy: not a .npy file"));
  CHECK_THROWS_WITH(decode(good + "5"), contains("needs 4 bytes"));
  CHECK_THROWS_WITH(decode(npy("|O", "", "")), contains("element type '|O'"));
  CHECK_THROWS_WITH(decode(npy("<f4", "99999999999, 99999999999", "")), contains("over the limit"));
  CHECK_THROWS_WITH(decode(npy("<f4", "-1,", "")), contains("negative"));
  CHECK_THROWS_WITH(decode(npy("<f4", "two,", "")), contains("'two'"));
  CHECK_THROWS_WITH(decode(npy("<f4", "", "1234", "Maybe")), contains("header is damaged"));
}

}  // namespace
}  // namespace whet::testing
