"""Models from the Hugging Face hub, exported as their users would."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .bench import Bench

MINILM = "Xenova/all-MiniLM-L6-v2"
DISTILGPT2 = "distilbert/distilgpt2"
T5 = "google-t5/t5-small"
WHISPER = "openai/whisper-tiny"

NEW_TOKENS = 32
NEW_WHISPER_TOKENS = 24
# The tokens in one piece of the text that perplexity is measured on.
CONTEXT = 512

SENTENCES = [
    "The ferry leaves at noon, unless the fog is still lying over the harbour",
    "Copper melts before iron, which is why it was worked first",
    "She opened the letter and read that the bridge would close in March",
    "The committee met twice last year and could not agree on a budget",
    "When the rain stopped, the children ran down to the river",
    "A good map shows where the road ends and the path begins",
]


def hub_file(source: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, name))


def tokenizer(source: str) -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(hub_file(source, "tokenizer.json")))
    loaded.no_padding()
    return loaded


def _exported(bench: Bench, name: str, kind: str, source: str, body: Callable[..., Any], **inputs: Any) -> Path:
    """`body` takes the model and the inputs, each of which is given as its shape and type."""

    def export(path: Path) -> None:
        import tensorflow as tf
        import transformers

        model = getattr(transformers, kind).from_pretrained(source)
        signature = [tf.TensorSpec(*spec, key) for key, spec in inputs.items()]
        function = tf.function(lambda *tensors: body(model, *tensors), input_signature=signature)
        tf.saved_model.save(model, str(path), signatures=function)

    return bench.made(name, export)


def _text_generator(bench: Bench, name: str, kind: str, source: str, **options: Any) -> Path:
    def generate(model: Any, ids: Any, mask: Any) -> Any:
        return {"tokens": model.generate(ids, attention_mask=mask, max_new_tokens=NEW_TOKENS, **options)}

    tokens = ([None, None], "int32")
    return _exported(bench, name, kind, source, generate, input_ids=tokens, attention_mask=tokens)


def distilgpt2(bench: Bench) -> Path:
    return _text_generator(bench, "distilgpt2", "TFAutoModelForCausalLM", DISTILGPT2, pad_token_id=50256)


def t5(bench: Bench) -> Path:
    return _text_generator(bench, "t5", "TFAutoModelForSeq2SeqLM", T5)


def whisper(bench: Bench) -> Path:
    def generate(model: Any, features: Any) -> Any:
        result = model.generate(features, max_new_tokens=NEW_WHISPER_TOKENS, return_dict_in_generate=True)
        return {"tokens": result["sequences"]}

    kind = "TFWhisperForConditionalGeneration"
    return _exported(bench, "whisper", kind, WHISPER, generate, input_features=([1, 80, 3000], "float32"))


def distilgpt2_losses(bench: Bench) -> Path:
    """For each piece of text, the losses of the tokens that llama-perplexity scores: those after the middle."""

    def losses(model: Any, pieces: Any) -> Any:
        import tensorflow as tf

        def of_piece(ids: Any) -> Any:
            hidden = model.transformer(ids[None]).last_hidden_state[0, CONTEXT // 2 : -1]
            logits = tf.matmul(hidden, model.transformer.wte.weights[0], transpose_b=True)
            return tf.nn.sparse_softmax_cross_entropy_with_logits(ids[CONTEXT // 2 + 1 :], logits)

        return {"losses": tf.map_fn(of_piece, pieces, fn_output_signature=tf.float32)}

    kind = "TFAutoModelForCausalLM"
    return _exported(bench, "distilgpt2_losses", kind, DISTILGPT2, losses, pieces=([None, CONTEXT], "int32"))
