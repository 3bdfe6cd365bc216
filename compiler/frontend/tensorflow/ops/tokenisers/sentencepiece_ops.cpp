// tf.text's SentencePiece. A tokeniser's handle is its serialised model, a constant string, from which each op builds
// the tables that it needs.
#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cstring>

#include "compiler/frontend/tensorflow/ops/tokenisers/flat_model.h"
#include "compiler/frontend/tensorflow/ops/tokenisers/tokens.h"
#include "compiler/frontend/tensorflow/ops/tokenisers/trie_builder.h"
#include "proto/sentencepiece.pb.h"
#include "runtime/text/tokens.h"

namespace ingot::tf {

using namespace ir;
using rt::PieceKind;

namespace {

class Model {
 public:
  explicit Model(OpContext& ctx) : ctx_(ctx), b_(ctx.builder()) {
    if (!proto_.ParseFromString(constant_string_input(ctx, 0, "the SentencePiece model"))) fail("it cannot be parsed");
    for (int id = 0; id < size(); ++id) {
      if (proto_.pieces(id).kind() < 1 || proto_.pieces(id).kind() > static_cast<int>(PieceKind::Byte))
        fail("a piece has an unknown type");
      if (text(id).empty() || !ids_.emplace(text(id), id).second) fail("a piece is empty, or is there twice");
      if (kind(id) == PieceKind::Unknown) unknown_id_ = id;
    }
    if (unknown_id_ < 0) fail("it has no unknown piece");
  }

  int size() const { return proto_.pieces_size(); }

  Value* pieces() const {
    std::vector<std::string> texts;
    for (const auto& piece : proto_.pieces()) texts.push_back(piece.text());
    return texts_constant(b_, texts);
  }

  Value* find_ids(Value* strings) const {
    return map_with_kernel(
        b_, "trie_find", {strings, vector_constant(b_, DType::U32, build_trie(ids_)), ints_constant(b_, {unknown_id_})},
        DType::I32);
  }

  // Operands 1 to 7 of sentencepiece_encode.
  Values encoder_operands() const {
    const rt::SentencepieceOptions options = encoder_options();
    float best = FLT_MIN;
    for (int id = 0; id < size(); ++id) {
      if (kind(id) == PieceKind::Normal) best = std::max(best, proto_.pieces(id).score());
    }
    std::map<std::string_view, int32_t> pieces, symbols;
    std::vector<float> scores;
    for (int id = 0; id < size(); ++id) {
      const bool is_symbol = kind(id) == PieceKind::UserDefined;
      if (options.is_bpe && kind(id) == PieceKind::Unused)
        ctx_.refuse("its BPE model has unused pieces", "export with the model's whole vocabulary");
      if (is_symbol || kind(id) == PieceKind::Normal) pieces.emplace(text(id), id);
      if (is_symbol) symbols.emplace(text(id), id);
      // In a unigram model, a user-defined symbol scores so well that it is always taken.
      scores.push_back(is_symbol && !options.is_bpe ? static_cast<float>(text(id).size()) * best - 0.1f
                                                    : proto_.pieces(id).score());
    }
    const std::string& rules = proto_.normalisation().rules();
    uint32_t trie_bytes = 0;
    rules.copy(reinterpret_cast<char*>(&trie_bytes), sizeof trie_bytes);
    const size_t trie_at = rules.empty() ? 0 : sizeof trie_bytes;
    if (trie_at + trie_bytes > rules.size()) fail("its normalisation rules are cut short");
    return {records_constant(b_, std::vector{options}),
            vector_constant(b_, DType::U32, build_trie(pieces)),
            vector_constant(b_, DType::F32, scores),
            vector_constant(b_, DType::U32, build_trie(symbols)),
            vector_constant(b_, DType::U32, std::as_bytes(std::span(rules).subspan(trie_at, trie_bytes))),
            text_constant(b_, rules.substr(trie_at + trie_bytes)),
            vector_constant(b_, DType::I32, byte_ids())};
  }

  // The inputs add_bos, add_eos and reverse, from `first` on.
  Exprs extras(int first) const {
    const Exprs flags = {scalar_input(ctx_, first, kBools), scalar_input(ctx_, first + 1, kBools),
                         scalar_input(ctx_, first + 2, kBools)};
    if (control_id(proto_.training().start_piece()) < 0)
      ctx_.require(~flags[0], "add_bos is set, and the model has no such piece");
    if (control_id(proto_.training().end_piece()) < 0)
      ctx_.require(~flags[1], "add_eos is set, and the model has no such piece");
    return flags;
  }

  Value* decode(const Ragged& ids, const Expr& reverses) const {
    if (!proto_.denormalisation().rules().empty())
      ctx_.refuse("its model has denormalisation rules", "return the ids, and decode them with SentencePiece");
    std::vector<std::string> texts;
    std::vector<PieceKind> kinds;
    for (int id = 0; id < size(); ++id) {
      kinds.push_back(kind(id));
      texts.push_back(kind(id) == PieceKind::Control   ? ""
                      : kind(id) == PieceKind::Unknown ? proto_.training().decoded_unknown()
                                                       : with_spaces(text(id)));
    }
    const std::vector<int32_t> bytes = byte_ids();
    for (size_t byte = 0; byte < bytes.size(); ++byte) texts[bytes[byte]] = {static_cast<char>(byte)};
    const bool drops_space = proto_.normalisation().adds_dummy_space() || proto_.normalisation().removes_extra_spaces();
    require_indices(ctx_, ids.values, size());
    const Values operands = {ids.values, ids.splits, texts_constant(b_, texts), vector_constant(b_, DType::U8, kinds),
                             b_.pack(DType::Bool, {boolean(drops_space), reverses})};
    return b_.call("sentencepiece_decode", operands, {{DType::String, {ids.rows()}}}, Effect::None)[0];
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    ctx_.fail(fmt::format("the SentencePiece model is damaged: {}", problem));
  }
  const std::string& text(int id) const { return proto_.pieces(id).text(); }
  PieceKind kind(int id) const { return static_cast<PieceKind>(proto_.pieces(id).kind()); }

  int control_id(std::string_view piece) const {
    const auto found = ids_.find(piece);
    return found != ids_.end() && found->second != unknown_id_ ? found->second : -1;
  }

  static std::string with_spaces(std::string piece) {
    constexpr std::string_view kMark = "▁";
    for (size_t at = 0; (at = piece.find(kMark, at)) != std::string::npos;) piece.replace(at, kMark.size(), " ");
    return piece;
  }

  std::vector<int32_t> byte_ids() const {
    std::vector<int32_t> ids;
    for (int byte = 0; byte < 256 && proto_.training().falls_back_to_bytes(); ++byte) {
      ids.push_back(control_id(fmt::format("<0x{:02X}>", byte)));
      if (ids.back() < 0) fail("it lacks a piece for a byte");
    }
    return ids;
  }

  rt::SentencepieceOptions encoder_options() const {
    constexpr int kUnigram = 1, kBpe = 2;
    const int algorithm = proto_.training().algorithm();
    if (algorithm != kUnigram && algorithm != kBpe) {
      ctx_.refuse("its SentencePiece model is neither unigram nor BPE",
                  "split into words or characters with tf.strings, and look them up in a table");
    }
    float worst = FLT_MAX;
    for (int id = 0; id < size(); ++id) {
      if (kind(id) == PieceKind::Normal) worst = std::min(worst, proto_.pieces(id).score());
    }
    return {.is_bpe = algorithm == kBpe,
            .adds_dummy_space = proto_.normalisation().adds_dummy_space(),
            .removes_extra_spaces = proto_.normalisation().removes_extra_spaces(),
            .escapes_spaces = proto_.normalisation().escapes_spaces(),
            .has_spaces_as_suffixes = proto_.training().has_spaces_as_suffixes(),
            .unknown_id = unknown_id_,
            .start_id = std::max(0, control_id(proto_.training().start_piece())),
            .end_id = std::max(0, control_id(proto_.training().end_piece())),
            .is_converted = false,
            .id_offset = 0,
            .unknown_score = worst - 10};
  }

  OpContext& ctx_;
  Builder& b_;
  proto::SentencepieceModel proto_;
  std::map<std::string_view, int32_t> ids_;
  int unknown_id_ = -1;
};

void import_handle(OpContext& ctx) {
  // Handles with one name have one model, which never changes.
  ctx.node().get<std::string>("container", "");
  ctx.node().get<std::string>("shared_name", "");
  ctx.node().get<bool>("use_node_name_sharing", false);
  ctx.set_output(0, text_constant(ctx.builder(), ctx.node().get<std::string>("model", "")));
}

void refuse_sampling(OpContext& ctx) {
  const Ints counts = ctx.constant(2, "nbest_size").to_ints();
  if (ctx.node().get<bool>("return_nbest", false) ||
      std::ranges::any_of(counts, [](int64_t count) { return count != 0 && count != 1; })) {
    ctx.refuse("it samples or lists several segmentations", "export with nbest_size=0 and return_nbest=False");
  }
}

void import_tokenise(OpContext& ctx) {
  Builder& b = ctx.builder();
  refuse_sampling(ctx);
  const Model model(ctx);
  Value* strings = strings_input(ctx, 1);
  Values operands = model.encoder_operands();
  operands.insert(operands.begin(), strings);
  operands.push_back(b.pack(DType::Bool, model.extras(4)));
  const bool gives_pieces = ctx.dtype_attr("out_type", DType::I32) == DType::String;
  std::vector<Type> types = Tokens::types(strings->size(0));
  if (gives_pieces) types.push_back({DType::String, {Expr()}});
  const Values results = b.call("sentencepiece_encode", operands, types, Effect::None);
  const Tokens tokens(b, results[0], results[1]);
  Value* values = tokens.ids(DType::I32);
  if (gives_pieces) {
    Value *pieces = model.pieces(), *forms = tokens.forms(), *unknown = b.reshape(results[2], values->shape());
    values = b.compute(values->shape(), [&](const Exprs& i) {
      return select(equal(load(forms, i), 0), load(pieces, {load(values, i)}), load(unknown, i));
    });
  }
  ctx.set_outputs({values, tokens.splits(splits_type(ctx))});
  if (ctx.node().op != "SentencepieceTokenizeWithOffsetsOp") return;
  ctx.set_output(2, tokens.begins());
  ctx.set_output(3, tokens.ends());
}

void import_detokenise(OpContext& ctx) {
  if (ctx.input(1)->dtype() == DType::String)
    ctx.refuse("it decodes pieces, not ids", "pass the pieces through string_to_id() first");
  const Model model(ctx);
  ctx.set_output(0, model.decode(ragged_input(ctx, 1, 2, type_set(DType::I32)), model.extras(3)[2]));
}

void import_id_to_string(OpContext& ctx) {
  ctx.set_output(0, gather(ctx, Model(ctx).pieces(), typed_input(ctx, 1, type_set(DType::I32)), 0));
}

void import_fast_tokenise(OpContext& ctx) {
  enum Field {
    kVersion,
    kStartId,
    kEndId,
    kUnknownId,
    kUnknownScore,
    kIdOffset,
    kPieces,
    kScores,
    kRemovesSpaces,
    kAddsSpace,
    kEscapes,
    kRules,
    kReplacements
  };
  Builder& b = ctx.builder();
  const FlatModel model(ctx, 0);
  if (model.flag(kVersion))
    ctx.refuse("its model has an unknown version", "use SentencepieceTokenizer in place of the fast one");
  const rt::SentencepieceOptions options{.is_bpe = false,
                                         .adds_dummy_space = model.flag(kAddsSpace),
                                         .removes_extra_spaces = model.flag(kRemovesSpaces),
                                         .escapes_spaces = model.flag(kEscapes),
                                         .has_spaces_as_suffixes = false,
                                         .unknown_id = model.integer(kUnknownId, -1),
                                         .start_id = model.integer(kStartId),
                                         .end_id = model.integer(kEndId),
                                         .is_converted = true,
                                         .id_offset = model.integer(kIdOffset),
                                         .unknown_score = model.real(kUnknownScore)};
  Value* strings = strings_input(ctx, 1);
  const Values operands = {
      strings,
      records_constant(b, std::vector{options}),
      vector_constant(b, DType::U32, model.nested_words(kPieces)),
      vector_constant(b, DType::F32, model.words(kScores)),
      vector_constant(b, DType::U32, {}),
      vector_constant(b, DType::U32, model.nested_words(kRules)),
      text_constant(b, model.text(kReplacements)),
      vector_constant(b, DType::I32, {}),
      b.pack(DType::Bool, {scalar_input(ctx, 4, kBools), scalar_input(ctx, 5, kBools), scalar_input(ctx, 6, kBools)})};
  const Tokens tokens = Tokens::call(b, "sentencepiece_encode", operands, strings->size(0));
  ctx.set_outputs({tokens.ids(DType::I32), tokens.splits(splits_type(ctx, DType::I32))});
}

void import_fast_detokenise(OpContext& ctx) {
  enum Field { kIdOffset = 1, kTexts, kDropsSpace = 5 };
  Builder& b = ctx.builder();
  const FlatModel model(ctx, 0);
  std::vector<std::string> forms;
  for (const std::string& text : model.texts(kTexts))
    forms.insert(forms.end(), {text.substr(model.flag(kDropsSpace) && text.starts_with(' ')), text});
  Ragged ids = ragged_input(ctx, 1, 2, type_set(DType::I32));
  ids.values = map_elements(b, ids.values, [&](const Expr& id) { return id - model.integer(kIdOffset); });
  ctx.set_output(0, join_pieces(ctx, ids, forms));
}

}  // namespace

void add_sentencepiece_ops(OpTable& table) {
  const std::string limits = "Unigram and BPE models, with no sampling.", fast_limits = "The model must be a constant.";
  table.begin_family("Tokenisers");
  table.add({"SentencepieceOp"}, import_handle);
  table.add({"SentencepieceTokenizeOp"}, import_tokenise, {limits, {"output_values", "output_splits"}});
  table.add({"SentencepieceTokenizeWithOffsetsOp"}, import_tokenise,
            {limits, {"output_values", "output_splits", "output_offset_starts", "output_offset_limits"}});
  table.add({"SentencepieceDetokenizeOp"}, import_detokenise, {"Takes ids, not pieces. No denormalisation rules."});
  table.add({"SentencepieceVocabSizeOp"},
            [](OpContext& ctx) { ctx.set_output(0, ctx.builder().scalar(integer(DType::I32, Model(ctx).size()))); });
  table.add({"SentencepieceIdToStringOp"}, import_id_to_string);
  table.add({"SentencepieceStringToIdOp"},
            [](OpContext& ctx) { ctx.set_output(0, Model(ctx).find_ids(string_input(ctx, 1))); });
  table.add({"TFText>FastSentencepieceTokenize"}, import_fast_tokenise,
            {fast_limits, {"output_values", "output_splits"}});
  table.add({"TFText>FastSentencepieceDetokenize"}, import_fast_detokenise, {fast_limits});
}

}  // namespace ingot::tf
