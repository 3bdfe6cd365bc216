"""Downloads all-MiniLM-L6-v2, and saves it with its tokeniser:  python export_minilm.py FOLDER

Needs tensorflow, tensorflow-text and tf-keras 2.19, and transformers 4.
"""

import sys
from pathlib import Path
from typing import Any

import transformers
from sentence_encoder import SentenceEncoder

NAME = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    numbers = transformers.AutoTokenizer.from_pretrained(NAME).get_vocab()
    model = transformers.TFAutoModel.from_pretrained(NAME)

    def encode(ids: Any, mask: Any) -> Any:
        return model(input_ids=ids, attention_mask=mask).last_hidden_state

    SentenceEncoder(sorted(numbers, key=numbers.get), model.variables, encode).save(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
