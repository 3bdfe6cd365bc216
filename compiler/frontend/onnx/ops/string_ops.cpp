// Strings: joining, splitting, matching, stop words and n-gram counts.
#include <algorithm>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/ops/key_lookup.h"
#include "compiler/interpreter/fold.h"
#include "compiler/tensor/regex.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/text.h"

namespace ingot::onnx {

using namespace ir;

namespace {

void import_split(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kStrings);
  const Expr count = product(x->shape());
  const Values operands = {flatten(b, x), text_constant(b, ctx.get<std::string>("delimiter", "")),
                           ints_constant(b, {ctx.get<int64_t>("maxsplit", -1)})};
  const Ragged tokens = call_ragged(b, "strings_split", operands, DType::String, count);
  // Splitting at spaces gives no empty token, but the kernel ends a row with one if the last split leaves nothing.
  Value* bytes = ctx.get<std::string>("delimiter", "").empty()
                     ? map_with_kernel(b, "strings_count_bytes", {tokens.values}, DType::I32)
                     : nullptr;
  Value* lengths = b.compute({count}, [&](const Exprs& i) {
    const Expr length = tokens.length(i[0]);
    if (!bytes) return length;
    return when(greater(length, 0), length - cast(DType::I64, equal(load(bytes, {tokens.start(i[0] + 1) - 1}), 0)), 0);
  });
  const Expr longest = clamp(load(reduce_axis(b, Reducer::Max, lengths, 0)), 0, kMaxSize);
  Value* padded = b.compute({count, longest}, [&](const Exprs& i) {
    return when(less(i[1], tokens.length(i[0])), load(tokens.values, {tokens.start(i[0]) + i[1]}), zero(DType::String));
  });
  ctx.set_output(0, b.reshape(padded, join_axes({x->shape(), {longest}})));
  ctx.set_output(1, b.reshape(lengths, x->shape()));
}

void import_full_match(OpContext& ctx) {
  Value* program = compile_regex(ctx, ctx.get<std::string>("pattern"), 0, true);
  ctx.set_output(0,
                 map_with_kernel(ctx.builder(), "regex_match", {typed_input(ctx, 0, kStrings), program}, DType::Bool));
}

// Drops stop words from a vector or a single row. If none is left, one empty string is.
void import_normalizer(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kStrings);
  if (x->rank() != 1) ctx.require_equal(ctx.input_of_rank(0, 2)->size(0), 1, "the number of rows and 1");
  ctx.ignore({"locale"});
  Value* words = flatten(b, x);
  const bool minds_case = ctx.flag("is_case_sensitive");
  if (const auto stop_words = ctx.get<std::vector<std::string>>("stopwords", {}); !stop_words.empty()) {
    const auto folded = [&](Value* texts) { return minds_case ? texts : change_case(b, texts, false); };
    Value* stops = find_keys(ctx, evaluate_constant(folded(texts_constant(b, stop_words))).value(), folded(words));
    words = take_rows(b, words,
                      kept_positions(b, words->size(0), [&](const Expr& n) { return less(load(stops, {n}), 0); }));
  }
  const std::string_view action = ctx.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  if (action != "NONE") words = change_case(b, words, action == "UPPER");
  const Expr count = maximum(words->size(0), 1);
  ctx.set_output(0, b.reshape(pad(b, words, {{0}, {}, {count}}, zero(DType::String)),
                              with_axis(x->shape(), x->rank() - 1, count)));
}

// The pool of n-grams as a trie over token numbers. Node 0 is the root.
struct GramTrie {
  // The pool, in which a token's number is its last position.
  Array tokens;
  // parent * tokens.size() + token, for nodes 1, 2, ...
  Ints edges;
  // For each node, the column that counts its n-gram, or -1.
  Ints columns = {-1};
  int64_t longest = 0;
};

GramTrie read_grams(OpContext& ctx, const Ints& columns) {
  GramTrie trie{ctx.attribute_as_array(ctx.has("pool_strings") ? "pool_strings" : "pool_int64s")};
  const int64_t size = trie.tokens.size();
  std::map<std::pair<std::string_view, Bits>, int64_t> numbers;
  const auto key = [&](int64_t n) {
    return trie.tokens.dtype() == DType::String ? std::pair(trie.tokens.string_at(n), Bits{0})
                                                : std::pair(std::string_view(), trie.tokens.bits_at(n));
  };
  for (int64_t n = 0; n < size; ++n) numbers[key(n)] = n;

  Ints starts = ctx.get<Ints>("ngram_counts");
  starts.push_back(size);
  if (starts[0] < 0 || !std::ranges::is_sorted(starts)) ctx.fail("'ngram_counts' must be rising positions in the pool");
  std::map<int64_t, int64_t> nodes;
  size_t gram = 0;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    for (int64_t first = starts[length - 1]; first + length <= starts[length]; first += length) {
      int64_t node = 0;
      for (int64_t n = first; n < first + length; ++n) {
        const auto [entry, is_new] = nodes.emplace(node * size + numbers[key(n)], trie.columns.size());
        if (is_new) {
          trie.edges.push_back(entry->first);
          trie.columns.push_back(-1);
        }
        node = entry->second;
      }
      if (gram == columns.size()) ctx.fail("'ngram_indexes' is too short");
      trie.columns[node] = columns[gram++];
      trie.longest = length;
    }
  }
  return trie;
}

// Adds to `counts` the n-grams whose tokens are `stride` apart. All walks of the trie take one step at a time.
Value* count_grams(OpContext& ctx, const GramTrie& trie, Value* tokens, Value* counts, const Expr& stride,
                   int64_t shortest) {
  Builder& b = ctx.builder();
  const Array edges = Array::from_ints(DType::I64, {std::ssize(trie.edges)}, trie.edges);
  Value* columns = ints_constant(b, trie.columns);
  // The node that each start has reached, less one: -1 is both the root and, after the first step, a dead end.
  Value* reached = b.fill(tokens->shape(), -1);
  for (int64_t length = 1; length <= std::min(trie.longest, ctx.get<int64_t>("max_gram_length")); ++length) {
    reached = find_keys(ctx, edges, b.compute(tokens->shape(), [&](const Exprs& i) {
      const Expr position = i[1] + stride * (length - 1), node = load(reached, i) + 1;
      const Expr token = when(less(position, tokens->size(1)), load(tokens, {i[0], position}), -1);
      return select(less(token, 0) | (boolean(length > 1) & equal(node, 0)), -1, node * trie.tokens.size() + token);
    }));
    if (length < shortest) continue;
    counts = accumulate(b, Reducer::Sum, counts, tokens->shape(), [&](const Exprs& i) {
      const Expr column = load(columns, {load(reached, i) + 1});
      return Write{{i[0], column}, one(DType::F32), greater_equal(column, 0)};
    });
  }
  return counts;
}

void import_tf_idf(OpContext& ctx) {
  constexpr int64_t kMaxSteps = 1024;
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kStrings | kIntegers);
  if (x->rank() != 1) ctx.input_of_rank(0, 2);
  const auto& columns = ctx.get<Ints>("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0 || std::ranges::max(columns) >= kMaxSize)
    ctx.fail("'ngram_indexes' is not valid");
  const int64_t width = std::ranges::max(columns) + 1;
  const GramTrie trie = read_grams(ctx, columns);
  const auto skips = ctx.get<int64_t>("max_skip_count"), shortest = ctx.get<int64_t>("min_gram_length");
  ctx.ignore({"max_gram_length"});
  if (skips < 0 || skips > kMaxSteps || (skips + 1) * trie.longest > kMaxSteps) {
    ctx.refuse(fmt::format("the skips times the longest n-gram must be from 0 to {}", kMaxSteps),
               "count shorter n-grams");
  }
  Value* tokens = find_keys(ctx, trie.tokens, x->rank() == 1 ? b.reshape(x, {1, x->size(0)}) : x);
  Value* counts = b.fill({tokens->size(0), width}, zero(DType::F32));
  // Single tokens are counted only once.
  for (int64_t skip = 0; skip <= skips; ++skip)
    counts = count_grams(ctx, trie, tokens, counts, skip + 1, skip == 0 ? shortest : std::max<int64_t>(shortest, 2));

  const std::string_view mode = ctx.choice("mode", {"TF", "IDF", "TFIDF"});
  Value* weights =
      ctx.has("weights") ? b.constant(ctx.attribute_as_array("weights")) : b.fill({width}, one(DType::F32));
  if (weights->dtype() != DType::F32 || weights->rank() != 1 || !less_equal(width, weights->size(0)).is_true())
    ctx.fail("there must be a weight for each column");
  Value* scores = b.compute(counts->shape(), [&](const Exprs& i) {
    const Expr count = load(counts, i);
    return mode == "TF" ? count : (mode == "IDF" ? minimum(count, 1) : count) * load(weights, {i[1]});
  });
  ctx.set_output(0, b.reshape(scores, with_axis(x->shape(), x->rank() - 1, width)));
}

}  // namespace

void add_string_ops(OpTable& table) {
  table.begin_family("Strings");
  table.add({"StringConcat"}, [](OpContext& ctx) {
    ctx.set_output(0, map_string_pairs(ctx, "strings_add", typed_inputs(ctx, 0, 2, kStrings), DType::String));
  });
  table.add({"StringSplit"}, import_split);
  table.add({"RegexFullMatch"}, import_full_match, {"The pattern has up to 100,000 bytes, without `\\C`."});
  table.add({"StringNormalizer"}, import_normalizer,
            {"Letter case follows Unicode's default rules, whatever the locale."});
  table.add({"TfIdfVectorizer"}, import_tf_idf);
}

}  // namespace ingot::onnx
