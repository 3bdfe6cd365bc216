// Matching, replacing and splitting by regular expressions.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/tokenisers/tokens.h"
#include "compiler/tensor/regex.h"
#include "runtime/text/utf8.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The static ops have attributes where the others have inputs.
std::string regex_argument(OpContext& ctx, const char* name, int input) {
  if (ctx.node().op.starts_with("Static")) return ctx.node().get<std::string>(name);
  return constant_string_input(ctx, input, fmt::format("the {}", name));
}

void import_full_match(OpContext& ctx) {
  const Values operands = {string_input(ctx, 0), compile_regex(ctx, regex_argument(ctx, "pattern", 1), 0, true)};
  ctx.set_output(0, map_with_kernel(ctx.builder(), "regex_match", operands, DType::Bool));
}

void import_replace(OpContext& ctx) {
  Builder& b = ctx.builder();
  const std::string rewrite = regex_argument(ctx, "rewrite", 2);
  int last_used_group = 0;
  for (size_t at = 0; (at = rewrite.find('\\', at)) != std::string::npos; at += 2) {
    const char escaped = rewrite[at + 1];
    if (rt::is_ascii_digit(escaped)) {
      last_used_group = std::max(last_used_group, escaped - '0');
    } else if (escaped != '\\') {
      ctx.refuse(fmt::format("the rewrite '{}' has a stray backslash", rewrite), "follow each with a digit or another");
    }
  }
  const Values operands = {string_input(ctx, 0),
                           compile_regex(ctx, regex_argument(ctx, "pattern", 1), last_used_group, false),
                           text_constant(b, rewrite), ints_constant(b, {ctx.node().get<bool>("replace_global", true)})};
  ctx.set_output(0, map_with_kernel(b, "regex_replace", operands, DType::String));
}

void import_split(OpContext& ctx) {
  Value* strings = strings_input(ctx, 0);
  Values operands = {strings, compile_regex(ctx, constant_string_input(ctx, 1, "the pattern"), 1, false)};
  const std::string kept = constant_string_input(ctx, 2, "the pattern of the delimiters to keep");
  if (!kept.empty()) operands.push_back(compile_regex(ctx, kept, 0, true));
  const Tokens tokens = Tokens::call(ctx.builder(), "regex_split", operands, strings->size(0));
  ctx.set_outputs({tokens.strings(strings), tokens.begins(), tokens.ends(), tokens.splits()});
}

}  // namespace

void add_regex_ops(OpTable& table) {
  table.begin_family("Strings");
  const std::string limits = "The pattern must be a constant of up to 100,000 bytes, without `\\C`.";
  table.add({"StaticRegexFullMatch", "RegexFullMatch"}, import_full_match, {limits});
  table.add({"StaticRegexReplace", "RegexReplace"}, import_replace, {limits + " The rewrite must be a constant."});
  table.begin_family("Tokenisers");
  table.add({"RegexSplitWithOffsets"}, import_split,
            {limits, {"tokens", "begin_offsets", "end_offsets", "row_splits"}});
}

}  // namespace ingot::tf
