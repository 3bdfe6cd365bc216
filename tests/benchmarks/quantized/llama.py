"""DistilGPT2 with --weights int4, against llama.cpp's Q4_0."""

import hashlib
import json
import re
from pathlib import Path

import numpy as np

from . import published
from .bench import Bench, Figures, command
from .decoders import token_feed

PIECES = 16
GGUF_NAMES = {
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "ln_1": "attn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "ln_2": "ffn_norm",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}


def write_gguf(path: Path) -> None:
    import gguf
    from safetensors.numpy import load_file

    config = json.loads(published.hub_file(published.DISTILGPT2, "config.json").read_text())
    words = json.loads(published.hub_file(published.DISTILGPT2, "tokenizer.json").read_text())["model"]
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_ctx"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(words["vocab"], key=words["vocab"].get))
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in words["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    for key, array in load_file(published.hub_file(published.DISTILGPT2, "model.safetensors")).items():
        parts = re.fullmatch(r"transformer\.(?:h\.(\d+)\.)?(.+)\.(weight|bias)", key)
        if parts and parts[2] in GGUF_NAMES:
            name = f"{GGUF_NAMES[parts[2]]}.{parts[3]}"
            # A block's matrices are stored with their inputs first, and GGUF has them last.
            writer.add_tensor(f"blk.{parts[1]}.{name}" if parts[1] else name, (array.T if parts[1] else array).copy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def distilgpt2_int4(bench: Bench) -> Figures:
    """32 tokens after a prompt of 15, and the perplexity of the text's first 8,192 tokens."""
    if bench.text is None:
        raise RuntimeError("pass --text, with a text to measure perplexity on")
    exact = bench.made("distilgpt2.gguf", write_gguf)
    peer = bench.made("distilgpt2-q4_0.gguf", lambda path: command("llama-quantize", exact, path, "Q4_0", 1))
    ingot = bench.compile("distilgpt2-int4", published.distilgpt2(bench), "--weights", "int4")
    tokenizer = published.tokenizer(published.DISTILGPT2)
    prompt = tokenizer.encode(published.SENTENCES[0]).ids

    def peer_timer(_: float) -> float:
        # The prompt's last step gives the first token.
        steps = f"{len(prompt)},{published.NEW_TOKENS - 1}"
        done = command("llama-bench", "-m", peer, "-p", 0, "-n", 0, "-pg", steps, "-t", 1, "-r", 3, "-o", "json")
        return float(np.median(json.loads(done.stdout)[0]["samples_ns"])) / 1e6

    figures = bench.race({"Ingot": ingot.timer(token_feed(prompt)), "llama.cpp": peer_timer})
    for engine in figures.values():
        engine["tokens a second"] = 1e3 * published.NEW_TOKENS / engine["ms"]

    text = " ".join(bench.text.read_text(encoding="utf-8-sig").split())
    ids = tokenizer.encode(text).ids[: PIECES * published.CONTEXT]
    if len(ids) < PIECES * published.CONTEXT:
        raise RuntimeError(f"{bench.text} has fewer than {PIECES * published.CONTEXT} tokens")
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    plain = bench.made(f"text-{digest}.txt", lambda path: path.write_text(text, encoding="utf-8"))

    def peer_perplexity(model: Path) -> float:
        def measure(path: Path) -> None:
            sizes = ("-c", published.CONTEXT, "-b", published.CONTEXT, "--chunks", PIECES)
            done = command("llama-perplexity", "-m", model, "-f", plain, *sizes, "-t", 1)
            path.write_text(re.findall(r"PPL = ([\d.]+)", done.stdout + done.stderr)[-1])

        return float(bench.made(f"{model.stem}-{digest}.perplexity", measure).read_text())

    losses = bench.compile("distilgpt2_losses-int4", published.distilgpt2_losses(bench), "--weights", "int4")
    pieces = np.array(ids, np.int32).reshape(PIECES, -1)
    figures["Ingot"]["perplexity"] = float(np.exp(losses({"pieces": pieces}).mean()))
    figures["llama.cpp"]["perplexity"] = peer_perplexity(peer)
    return figures | {"llama.cpp in float32": {"perplexity": peer_perplexity(exact)}}
