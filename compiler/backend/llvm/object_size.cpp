#include "compiler/backend/llvm/object_size.h"

#include <llvm-c/Object.h>

#include "compiler/backend/llvm/session.h"
#include "compiler/support/files.h"

namespace ingot {

using namespace llvm_session;

std::optional<int64_t> loaded_bytes(const std::string& object_path) {
  const std::string bytes = read_file(object_path);
  const Buffer buffer(LLVMCreateMemoryBufferWithMemoryRange(bytes.data(), bytes.size(), "", false));
  const Context context;
  char* message = nullptr;
  const Owned<LLVMBinaryRef, LLVMDisposeBinary> binary(LLVMCreateBinary(buffer.get(), context.get(), &message));
  take_message(message);
  if (!binary || LLVMBinaryGetType(binary.get()) == LLVMBinaryTypeIR) return std::nullopt;

  int64_t total = 0;
  const Owned<LLVMSectionIteratorRef, LLVMDisposeSectionIterator> section(
      LLVMObjectFileCopySectionIterator(binary.get()));
  for (; section && !LLVMObjectFileIsSectionIteratorAtEnd(binary.get(), section.get());
       LLVMMoveToNextSection(section.get())) {
    const char* text = LLVMGetSectionName(section.get());
    const std::string_view name = text != nullptr ? text : "";
    for (const char* prefix : {".text", ".rodata", ".srodata", ".data", ".rdata", ".ARM.ex", "__text", "__const",
                               "__cstring", "__literal", "CODE", "DATA"}) {
      if (name.starts_with(prefix)) total += static_cast<int64_t>(LLVMGetSectionSize(section.get()));
    }
  }
  return total;
}

}  // namespace ingot
