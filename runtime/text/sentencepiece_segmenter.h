// The second step of SentencePiece: cutting normalised text into pieces, by a unigram model or by byte-pair encoding.
#pragma once

#include "runtime/heap.h"
#include "runtime/text/tokens.h"
#include "runtime/text/trie.h"

namespace ingot::rt {
namespace {

class SentencepieceSegmenter {
 public:
  // The values of `pieces` are places in `scores`.
  SentencepieceSegmenter(Call& call, const SentencepieceOptions& options, Trie pieces, const Tensor& scores,
                         Trie symbols)
      : options_(options), pieces_(pieces), symbols_(symbols), scores_(scores), nodes_(call), merges_(call) {}

  bool failed() const { return nodes_.failed() || merges_.failed(); }

  // Calls visit(begin, end, id) for each piece, in order.
  template <typename Visit>
  void segment(Text text, Visit visit) {
    nodes_.clear();
    Node* nodes = nodes_.extend(text.size + 1);
    if (nodes == nullptr) return;
    for (int64_t at = 0; at <= text.size; ++at) nodes[at] = {};
    const auto size = static_cast<int32_t>(text.size);
    options_.is_bpe ? merge_pairs(text, size, nodes) : find_best_path(text, size, nodes);
    for (int32_t at = 0; nodes[at].next > at; at = nodes[at].next) visit(at, nodes[at].next, nodes[at].id);
  }

 private:
  // One for each byte. Those at which pieces start form a doubly linked list.
  struct Node {
    int32_t previous = -1, next = -1, id = 0;
    float score = 0;
    bool is_fixed = false;
  };

  // Of the piece at `begin` with the one after it.
  struct Merge {
    float score;
    int32_t begin, end, id;
  };

  bool is_piece(int32_t id) const { return id >= 0 && id < scores_.size(0); }
  float score(int32_t id) const { return scores_.data<float>()[id]; }

  static int32_t character_end(Text text, int32_t at) {
    const uint8_t lead = byte_at(text, at);
    const int32_t length = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    return length < text.size - at ? at + length : static_cast<int32_t>(text.size);
  }

  // Viterbi's algorithm. Until the way back, a node has the piece that ends there.
  void find_best_path(Text text, int32_t size, Node* nodes) const {
    for (int32_t at = 0, next = 0; at < size; at = next) {
      next = options_.is_converted ? at + 1 : character_end(text, at);
      if (at > 0 && nodes[at].previous < 0) continue;
      // Ties depend on the precision of the sum, so that is as in SentencePiece.
      const auto offer = [&](int32_t end, int64_t id, double piece_score, bool is_wide) {
        const double total =
            is_wide ? nodes[at].score + piece_score : nodes[at].score + static_cast<float>(piece_score);
        if (nodes[end].previous < 0 || total > nodes[end].score)
          nodes[end] = {at, -1, static_cast<int32_t>(id), static_cast<float>(total)};
      };
      bool is_known = options_.is_converted;
      if (options_.is_converted && options_.unknown_id >= 0)
        offer(next, options_.unknown_id, options_.unknown_score, false);
      pieces_.for_each_prefix(text_from(text, at), [&](Trie::Match match) {
        if (!is_piece(match.value)) return;
        offer(at + match.length, match.value + options_.id_offset, score(match.value), !options_.is_converted);
        is_known |= at + match.length == next;
      });
      if (!is_known) offer(next, options_.unknown_id, options_.unknown_score, false);
    }
    int32_t id = nodes[size].id;
    for (int32_t end = size; nodes[end].previous >= 0; end = nodes[end].previous) {
      Node& start = nodes[nodes[end].previous];
      const int32_t earlier = start.id;
      start.next = end;
      start.id = id;
      id = earlier;
    }
  }

  static bool is_sooner(const Merge& a, const Merge& b) {
    return a.score != b.score ? a.score > b.score : a.begin < b.begin;
  }

  void offer_merge(Text text, const Node* nodes, int32_t begin) {
    if (begin < 0 || nodes[begin].next == text.size || nodes[begin].is_fixed || nodes[nodes[begin].next].is_fixed)
      return;
    const int32_t end = nodes[nodes[begin].next].next, id = pieces_.find(text_between(text, begin, end));
    if (!is_piece(id) || merges_.extend(1) == nullptr) return;
    const Merge merge{score(id), begin, end, id};
    Merge* heap = merges_.data();
    int64_t at = merges_.size() - 1;
    for (; at > 0 && is_sooner(merge, heap[(at - 1) / 2]); at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = merge;
  }

  // Starts from characters and user-defined symbols, and joins the best pair of neighbours until none is a piece.
  void merge_pairs(Text text, int32_t size, Node* nodes) {
    for (int32_t at = 0, previous = -1; at < size; previous = at, at = nodes[at].next) {
      const int32_t symbol = symbols_.longest_prefix(text_from(text, at)).length;
      const int32_t end = symbol > 0 ? at + symbol : character_end(text, at),
                    id = pieces_.find(text_between(text, at, end));
      nodes[at] = {previous, end, is_piece(id) ? id : static_cast<int32_t>(options_.unknown_id), 0, symbol > 0};
      offer_merge(text, nodes, previous);
    }
    while (merges_.size() > 0) {
      Merge* heap = merges_.data();
      const Merge merge = heap[0];
      heap[0] = heap[merges_.size() - 1];
      merges_.truncate(merges_.size() - 1);
      sift_down(heap, merges_.size(), 0, is_sooner);
      Node& first = nodes[merge.begin];
      // One of the two may have joined another since.
      if (first.next < 0 || nodes[first.next].next != merge.end) continue;
      nodes[first.next].next = -1;
      nodes[merge.end].previous = merge.begin;
      first.next = merge.end;
      first.id = merge.id;
      offer_merge(text, nodes, first.previous);
      offer_merge(text, nodes, merge.begin);
    }
  }

  const SentencepieceOptions& options_;
  Trie pieces_, symbols_;
  const Tensor& scores_;
  GrowingVector<Node> nodes_;
  GrowingVector<Merge> merges_;
};

}  // namespace
}  // namespace ingot::rt
