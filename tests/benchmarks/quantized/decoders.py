"""Races of whole greedy `generate` calls, against CTranslate2 in int8."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import published
from .bench import Arrays, Bench, Figures, command, timer_of

Tokens = list[int]


def token_feed(ids: Tokens) -> Arrays:
    row = np.array([ids], np.int32)
    return {"input_ids": row, "attention_mask": np.ones_like(row)}


def until(end: int, tokens: Any) -> Tokens:
    listed: Tokens = np.ravel(tokens).tolist()
    return listed[: listed.index(end)] if end in listed else listed


def agreement(got: Sequence[Tokens], want: Sequence[Tokens]) -> float:
    """The share of the float model's tokens that come before the first difference."""
    same = sum(len(os.path.commonprefix([ours, theirs])) for ours, theirs in zip(got, want, strict=True))
    return same / sum(map(len, want))


def race(
    bench: Bench,
    source: str,
    model: Path,
    feeds: Sequence[Arrays],
    new_tokens: Callable[[Arrays, Any], Tokens],
    peer_class: Any,
    generate: Callable[[Any, Arrays, int], Tokens],
) -> Figures:
    """`generate` runs the peer. Given a count other than 0, it makes just that many tokens."""
    ingot = bench.compile(f"{model.name}-int8", model, "--quantize", "dynamic", "--weights", "int8")
    converted = bench.made(
        f"{model.name}-ct2", lambda path: command("ct2-transformers-converter", "--model", source, "--output_dir", path)
    )
    exact, peer = (peer_class(str(converted), compute_type=kind, intra_threads=1) for kind in ("float32", "int8"))
    want = [generate(exact, feed, 0) for feed in feeds]
    got = [new_tokens(feed, ingot(feed)) for feed in feeds]
    count = len(got[0])
    peer_timer = timer_of(lambda: generate(peer, feeds[0], count))
    figures = bench.race({"Ingot": ingot.timer(feeds[0]), "CTranslate2": peer_timer})
    figures["Ingot"]["tokens as float"] = agreement(got, want)
    figures["CTranslate2"]["tokens as float"] = agreement([generate(peer, feed, 0) for feed in feeds], want)
    return figures


def distilgpt2(bench: Bench) -> Figures:
    """32 tokens after a prompt of 15."""
    import ctranslate2

    tokenizer = published.tokenizer(published.DISTILGPT2)

    def generate(peer: Any, feed: Arrays, count: int) -> Any:
        prompt = [tokenizer.id_to_token(number) for number in feed["input_ids"][0]]
        lengths = {"min_length": count, "max_length": count or published.NEW_TOKENS}
        return peer.generate_batch([prompt], include_prompt_in_result=False, **lengths)[0].sequences_ids[0]

    def new_tokens(feed: Arrays, tokens: Any) -> Tokens:
        return until(tokenizer.token_to_id("<|endoftext|>"), tokens[0, feed["input_ids"].size :])

    feeds = [token_feed(tokenizer.encode(text).ids) for text in published.SENTENCES]
    model = published.distilgpt2(bench)
    return race(bench, published.DISTILGPT2, model, feeds, new_tokens, ctranslate2.Generator, generate)


def t5(bench: Bench) -> Figures:
    """Translates a sentence."""
    import ctranslate2

    tokenizer = published.tokenizer(published.T5)

    def generate(peer: Any, feed: Arrays, count: int) -> Tokens:
        source = [tokenizer.id_to_token(number) for number in feed["input_ids"][0]]
        lengths = {"min_decoding_length": count, "max_decoding_length": count or published.NEW_TOKENS}
        return list(map(tokenizer.token_to_id, peer.translate_batch([source], beam_size=1, **lengths)[0].hypotheses[0]))

    def new_tokens(_: Arrays, tokens: Any) -> Tokens:
        return until(tokenizer.token_to_id("</s>"), tokens[0, 1:])

    feeds = [token_feed(tokenizer.encode(f"translate English to German: {text}.").ids) for text in published.SENTENCES]
    return race(bench, published.T5, published.t5(bench), feeds, new_tokens, ctranslate2.Translator, generate)


def whisper(bench: Bench) -> Figures:
    """Thirty seconds that begin with a rising tone. That gives few tokens, so the encoder takes most of the time."""
    import ctranslate2

    # The start, English, transcription, and no timestamps.
    prompt, end = [50258, 50259, 50359, 50363], 50257

    def write_features(path: Path) -> None:
        from transformers import WhisperFeatureExtractor

        seconds = np.arange(48000) / 16000
        tone = 0.3 * np.sin(2 * np.pi * (200 + 100 * seconds) * seconds)
        extract = WhisperFeatureExtractor.from_pretrained(published.WHISPER)
        np.save(path, extract(tone, sampling_rate=16000, return_tensors="np").input_features)

    def generate(peer: Any, feed: Arrays, count: int) -> Any:
        features = ctranslate2.StorageView.from_array(feed["input_features"])
        tokens = peer.generate(features, [prompt], beam_size=1, max_length=2 * published.NEW_WHISPER_TOKENS)
        if count and len(tokens[0].sequences_ids[0]) != count:
            raise RuntimeError("the engines make different numbers of tokens, so their times do not compare")
        return tokens[0].sequences_ids[0]

    def new_tokens(_: Arrays, tokens: Any) -> Tokens:
        return until(end, tokens[0, len(prompt) :])

    feeds = [{"input_features": np.ascontiguousarray(np.load(bench.made("tone.npy", write_features)))}]
    model = published.whisper(bench)
    return race(bench, published.WHISPER, model, feeds, new_tokens, ctranslate2.models.Whisper, generate)
