// JITLink does the linking, into a string: it is told that the string lies at some page's start.
// Every reference is relative, so any other page serves as well.
#include "image.h"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>

#include "whet/support/error.h"

namespace whet::codegen {
namespace {

namespace jitlink = llvm::jitlink;

/// The start of a page, and not null.
constexpr uint64_t pretended_address = 0x10000;

class ImageMemory : public jitlink::JITLinkMemoryManager {
 public:
  explicit ImageMemory(std::string& image) : image_(image) {}

  void allocate(const jitlink::JITLinkDylib* /*library*/, jitlink::LinkGraph& graph,
                OnAllocatedFunction done) override {
    jitlink::BasicLayout layout(graph);
    uint64_t size = 0;
    for (auto& [group, segment] : layout.segments()) {
      size = llvm::alignTo(size, segment.Alignment);
      segment.Addr = llvm::orc::ExecutorAddr(pretended_address + size);
      size += segment.ContentSize + segment.ZeroFillSize;
    }
    image_.resize(size);
    for (auto& [group, segment] : layout.segments()) {
      segment.WorkingMem = image_.data() + (segment.Addr.getValue() - pretended_address);
    }
    if (llvm::Error error = layout.apply()) {
      done(std::move(error));
    } else {
      done(std::make_unique<Allocation>());
    }
  }

  void deallocate(std::vector<FinalizedAlloc> /*allocations*/,
                  OnDeallocatedFunction done) override {
    done(llvm::Error::success());
  }

 private:
  struct Allocation : InFlightAlloc {
    void abandon(OnAbandonedFunction done) override { done(llvm::Error::success()); }
    void finalize(OnFinalizedFunction done) override {
      done(FinalizedAlloc(llvm::orc::ExecutorAddr(pretended_address)));
    }
  };

  std::string& image_;
};

class ImageLink : public jitlink::JITLinkContext {
 public:
  ImageLink(Program& program, std::string_view entry, std::string& problem)
      : JITLinkContext(nullptr),
        program_(program),
        memory_(program.image),
        entry_(entry),
        problem_(problem) {}

  jitlink::JITLinkMemoryManager& getMemoryManager() override { return memory_; }
  void notifyFailed(llvm::Error error) override { problem_ += llvm::toString(std::move(error)); }
  void notifyFinalized(jitlink::JITLinkMemoryManager::FinalizedAlloc allocation) override {
    allocation.release();
  }

  void lookup(const LookupMap& imports,
              std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> next) override {
    if (imports.empty()) {
      next->run(jitlink::AsyncLookupResult());
    } else {
      next->run(llvm::createStringError("it calls " + imports.begin()->first));
    }
  }

  llvm::Error notifyResolved(jitlink::LinkGraph& graph) override {
    for (const jitlink::Symbol* symbol : graph.defined_symbols()) {
      if (symbol->getName() == llvm::StringRef(entry_)) {
        program_.entry_offset = symbol->getAddress().getValue() - pretended_address;
      }
    }
    return llvm::Error::success();
  }

 private:
  Program& program_;
  ImageMemory memory_;
  std::string_view entry_;
  std::string& problem_;
};

}  // namespace

Program link_image(std::string_view object, std::string_view entry) {
  Program program;
  std::string problem;
  if (auto graph = jitlink::createLinkGraphFromObject({object, "kernel"})) {
    jitlink::link(std::move(*graph), std::make_unique<ImageLink>(program, entry, problem));
  } else {
    problem = llvm::toString(graph.takeError());
  }
  if (!problem.empty()) {
    throw InternalError("the code cannot be linked for whet-worker: {}", problem);
  }
  return program;
}

}  // namespace whet::codegen
