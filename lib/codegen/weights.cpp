#include "weights.h"

#include <cstring>

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/IR/GlobalVariable.h>

#include "symbols.h"
#include "whet/lower/lower.h"
#include "whet/support/error.h"

namespace whet::codegen {
namespace {

namespace elf = llvm::ELF;

/// Firmware's linker scripts put all that starts with ".rodata" in flash.
constexpr std::string_view section_name = ".rodata.weights";

struct Elf32 {
  using File = elf::Elf32_Ehdr;
  using Section = elf::Elf32_Shdr;
  using Segment = elf::Elf32_Phdr;
  using Symbol = elf::Elf32_Sym;
};

struct Elf64 {
  using File = elf::Elf64_Ehdr;
  using Section = elf::Elf64_Shdr;
  using Segment = elf::Elf64_Phdr;
  using Symbol = elf::Elf64_Sym;
};

/// Calls `edit` on each of `count` records from `offset` on, and writes them back.
template <typename Record, typename Edit>
void edit_each(std::string& file, uint64_t offset, uint64_t count, Edit edit) {
  for (uint64_t i = 0; i < count; ++i, offset += sizeof(Record)) {
    ensure(offset + sizeof(Record) <= file.size(), "a library's tables are outside its file");
    Record record;
    std::memcpy(&record, &file[offset], sizeof(Record));
    edit(record);
    std::memcpy(&file[offset], &record, sizeof(Record));
  }
}

template <typename Elf>
Rope widen_section(std::string file, const Rope& weights) {
  using Section = Elf::Section;
  typename Elf::File header{};
  edit_each<typename Elf::File>(file, 0, 1, [&](const auto& found) { header = found; });
  std::vector<Section> sections;
  edit_each<Section>(file, header.e_shoff, header.e_shnum,
                     [&](const Section& section) { sections.push_back(section); });
  const char* names = &file.at(sections.at(header.e_shstrndx).sh_offset);
  const auto own = std::ranges::find_if(
      sections, [&](const Section& section) { return names + section.sh_name == section_name; });
  ensure(own != sections.end(), "a library has no section for its weights");

  // The weights go in before the section's one byte, padded so that what follows stays aligned.
  const uint64_t start = own->sh_offset;
  Rope inserted = weights;
  inserted.pad(buffer_alignment);
  const uint64_t growth = inserted.size();
  if (file.size() + growth > std::numeric_limits<decltype(own->sh_size)>::max()) {
    throw UserError("the weights, {} bytes, are more than the target can address", growth);
  }

  for (const Section& table : sections) {
    const uint64_t symbols =
        table.sh_type == elf::SHT_SYMTAB ? table.sh_size / sizeof(typename Elf::Symbol) : 0;
    edit_each<typename Elf::Symbol>(file, table.sh_offset, symbols, [&](auto& symbol) {
      if (symbol.st_shndx == own - sections.begin() && symbol.getType() == elf::STT_OBJECT) {
        symbol.st_size = growth;
      }
    });
  }
  edit_each<Section>(file, header.e_shoff, header.e_shnum, [&](Section& section) {
    if (section.sh_name == own->sh_name) {
      section.sh_size = growth;
    } else if (section.sh_offset > start) {
      section.sh_offset += growth;
    }
  });
  edit_each<typename Elf::Segment>(file, header.e_phoff, header.e_phnum, [&](auto& segment) {
    if (segment.p_type != elf::PT_LOAD) {
      segment.p_offset += segment.p_offset > start ? growth : 0;
      return;
    }
    ensure(segment.p_vaddr <= own->sh_addr, "a library's weights are not its last segment");
    if (segment.p_vaddr == own->sh_addr) {
      segment.p_filesz = segment.p_memsz = growth;
    }
  });
  edit_each<typename Elf::File>(
      file, 0, 1, [&](auto& found) { found.e_shoff += found.e_shoff > start ? growth : 0; });

  Rope whole(file.substr(0, start));
  whole.append(inserted);
  whole.append(Bytes(file.substr(start)));
  return whole;
}

}  // namespace

// lld ends every file with a .comment, which takes no address.
const std::string_view weights_linker_script =
    "SECTIONS { .rodata.weights : { *(.rodata.weights) } } INSERT BEFORE .comment;\n";

llvm::Value* define_weights(llvm::Module& output) {
  auto* weights =
      llvm::cast<llvm::GlobalVariable>(read_only(output, "weights", std::string(1, '\0')));
  weights->setSection(section_name);
  return weights;
}

Rope insert_weights(std::string file, const Rope& weights) {
  if (weights.empty()) {
    return Rope(std::move(file));
  }
  const bool is_wide = file.at(elf::EI_CLASS) == elf::ELFCLASS64;
  return is_wide ? widen_section<Elf64>(std::move(file), weights)
                 : widen_section<Elf32>(std::move(file), weights);
}

}  // namespace whet::codegen
