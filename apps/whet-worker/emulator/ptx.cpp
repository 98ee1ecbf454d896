#include "ptx.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "memory.h"

namespace whet::emulator {
namespace {

struct Syntax {
  std::string_view name;
  Opcode opcode;
  std::string_view modifiers;  ///< Those that are emulated, each between dots.
};

using enum Opcode;

// clang-format off
constexpr auto syntax = std::to_array<Syntax>({
    {"mov", Mov}, {"cvta", Mov, ".to.global.shared.local."}, {"cvt", Cvt, ".rn.rni.rzi.rmi.rpi."},
    {"add", Add, ".rn."}, {"sub", Sub, ".rn."}, {"mul", Mul, ".rn.lo.hi.wide."}, {"mad", Mad, ".lo.wide."},
    {"fma", Fma, ".rn.rz."}, {"div", Div, ".rn."}, {"rem", Rem}, {"neg", Neg}, {"abs", Abs},
    {"min", Min, ".NaN."}, {"max", Max, ".NaN."}, {"sqrt", Sqrt, ".rn."}, {"rcp", Rcp, ".rn."},
    {"copysign", Copysign}, {"and", And}, {"or", Or}, {"xor", Xor}, {"not", Not}, {"shl", Shl}, {"shr", Shr},
    {"shf", Shf, ".l.r.wrap.clamp."}, {"bfe", Bfe}, {"bfi", Bfi}, {"prmt", Prmt}, {"clz", Clz},
    {"setp", Setp, ".eq.ne.lt.le.gt.ge.lo.ls.hi.hs.equ.neu.ltu.leu.gtu.geu.num.nan."}, {"selp", Selp},
    {"ld", Ld, ".param.global.shared.local.nc.volatile.v2.v4."},
    {"st", St, ".global.shared.local.volatile.v2.v4."},
    {"cp", Cp, ".async.ca.cg.shared.global.commit_group.wait_group."},
    {"bra", Bra, ".uni."}, {"ret", Ret}, {"bar", Bar, ".sync."}, {"shfl", Shfl, ".sync.bfly."},
    {"ldmatrix", Ldmatrix, ".sync.aligned.m8n8.x1.x2.x4.shared."},
    {"mma", Mma, ".sync.aligned.m16n8k16.m16n8k32.row.col."},
});
// clang-format on

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

std::optional<uint64_t> number_of(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  word.remove_prefix(is_negative ? 1 : 0);
  // A float is written as its bits, after "0f".
  const bool is_hexadecimal = word.starts_with("0x") || word.starts_with("0f");
  word.remove_prefix(is_hexadecimal ? 2 : 0);
  word.remove_suffix(word.ends_with('U') ? 1 : 0);
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(word.begin(), word.end(), value, is_hexadecimal ? 16 : 10);
  if (error != std::errc() || end != word.end()) {
    return std::nullopt;
  }
  return is_negative ? -value : value;
}

std::optional<Type> type_of(std::string_view word) {
  if (word == "pred") {
    return Type{'b', 1};
  }
  const std::optional<uint64_t> bits = number_of(word.substr(1));
  if (!bits || std::string_view("busf").find(word[0]) == std::string_view::npos || word == "f64") {
    return std::nullopt;
  }
  return Type{word[0], static_cast<int>(*bits)};
}

class FunctionParser {
 public:
  Function parse(std::string_view header, std::string_view body) && {
    const std::vector<std::string_view> words = split(header, " \t\n,()");
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      if (words[i] == ".u64") {
        function_.parameters.push_back(slot_of(words[i + 1]));
      } else if (words[i] == ".maxntid") {
        function_.most_threads = number_of(words[i + 1]).value_or(0);
      }
    }
    for (const std::string_view statement : split(body, ";")) {
      parse_statement(statement);
    }
    function_.code.push_back({Ret});
    for (const auto& [place, label] : branches_) {
      if (!labels_.contains(label)) {
        throw Violation("the PTX has no label " + std::string(label));
      }
      function_.code[place].target = labels_[label];
    }
    return std::move(function_);
  }

 private:
  Slot slot_of(std::string_view word) {
    const auto [place, is_new] = slots_.try_emplace(word, function_.slots);
    if (!is_new) {
      return place->second;
    }
    if (const std::optional<uint64_t> number = number_of(word)) {
      function_.constants[place->second] = *number;
    } else if (word == "shared_memory" || word.starts_with("__local_depot")) {
      function_.constants[place->second] = word == "shared_memory" ? shared_start : local_start;
    } else if (word.find('.') != std::string_view::npos) {
      throw Violation("the emulator does not know the register " + std::string(word));
    }
    return function_.slots++;
  }

  void parse_statement(std::string_view text) {
    // Braces here only limit the scope of a register, and labels end with a colon.
    for (;;) {
      text.remove_prefix(std::min(text.find_first_not_of(" \t\n{}"), text.size()));
      const size_t colon = text.find(':');
      if (colon == std::string_view::npos) {
        break;
      }
      labels_[text.substr(0, colon)] = function_.code.size();
      text.remove_prefix(colon + 1);
    }
    if (text.starts_with(".local")) {
      function_.local_bytes = number_of(split(text, "[]").back()).value_or(0);
    } else if (!text.empty() && !text.starts_with(".reg") && !text.starts_with(".pragma")) {
      function_.code.push_back(parse_instruction(text));
    }
  }

  Instruction parse_instruction(std::string_view text) {
    Instruction instruction;
    for (const std::string_view word : split(text, " \t\n")) {
      instruction.text.append(instruction.text.empty() ? "" : " ").append(word);
    }
    const auto take_word = [&] {
      const std::string_view word = split(text, " \t\n").front();
      text.remove_prefix(word.end() - text.begin());
      return word;
    };
    std::string_view word = take_word();
    if (word.starts_with('@')) {
      instruction.is_negated = word.starts_with("@!");
      instruction.predicate = slot_of(word.substr(instruction.is_negated ? 2 : 1));
      word = take_word();
    }
    parse_opcode(instruction, split(word, "."));
    if (instruction.opcode == Bra) {
      branches_.emplace_back(function_.code.size(), take_word());
    } else {
      parse_operands(instruction, text);
    }
    return instruction;
  }

  static void parse_opcode(Instruction& instruction, const std::vector<std::string_view>& parts) {
    const auto* row = std::ranges::find(syntax, parts.front(), &Syntax::name);
    bool is_known = row != syntax.end();
    for (size_t i = 1; i < parts.size() && is_known; ++i) {
      if (const std::optional<Type> type = type_of(parts[i])) {
        instruction.types.push_back(*type);
      } else {
        is_known = row->modifiers.find("." + instruction.modifiers.emplace_back(parts[i]) + ".") !=
                   std::string_view::npos;
      }
    }
    if (!is_known) {
      throw Violation("the emulator does not know '" + instruction.text + "'");
    }
    instruction.opcode = instruction.has("param") ? Mov : row->opcode;
  }

  void parse_operands(Instruction& instruction, std::string_view text) {
    bool in_vector = false;
    for (const std::string_view piece : split(text, ",")) {
      const std::vector<std::string_view> words = split(piece, " \t\n{}[]+");
      if (words.empty()) {
        continue;
      }
      if (!in_vector) {
        instruction.operands.emplace_back();
        instruction.offsets.push_back(
            static_cast<int64_t>(words.size() > 1 ? number_of(words[1]).value() : 0));
      }
      instruction.operands.back().push_back(slot_of(words[0]));
      in_vector = (in_vector || piece.find('{') != std::string_view::npos) &&
                  piece.find('}') == std::string_view::npos;
    }
  }

  Function function_;
  std::map<std::string_view, Slot> slots_{{"%ctaid.x", Function::block_number},
                                          {"%tid.x", Function::thread_number}};
  std::map<std::string_view, size_t> labels_;
  std::vector<std::pair<size_t, std::string_view>> branches_;
};

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

std::map<std::string, Function, std::less<>> parse_ptx(std::string_view text) {
  std::string plain;
  for (const std::string_view line : split(text, "\n")) {
    plain.append(line.substr(0, line.find("//"))).append("\n");
  }
  constexpr std::string_view keyword = ".visible .entry ";
  std::map<std::string, Function, std::less<>> functions;
  for (size_t start = plain.find(keyword); start != std::string::npos;) {
    const size_t next = plain.find(keyword, start + 1);
    const std::string_view entry =
        std::string_view(plain).substr(start, next - start).substr(keyword.size());
    const size_t body = std::min(entry.find('{'), entry.size());
    functions.emplace(entry.substr(0, entry.find('(')),
                      FunctionParser().parse(entry.substr(0, body), entry.substr(body)));
    start = next;
  }
  return functions;
}

}  // namespace whet::emulator
