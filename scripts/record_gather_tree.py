"""Records tests/fixtures/contrib/gather_tree. The op is only in tf.contrib, so this needs TensorFlow 1.14."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.contrib.seq2seq import gather_tree

FOLDER = Path(__file__).resolve().parent.parent / "tests/fixtures/contrib/gather_tree"
END_TOKEN = 0


def record_run(session: Any, number: int, feed: Any) -> Any:
    run = {"feed": f"{number}.in.npz"}
    np.savez_compressed(FOLDER / run["feed"], **feed)
    try:
        beams = session.run("beams:0", {f"{name}:0": value for name, value in feed.items()})
    except tf.errors.InvalidArgumentError:
        return {**run, "error": True}
    np.savez_compressed(FOLDER / f"{number}.out.npz", beams=beams)
    return {**run, "expect": f"{number}.out.npz"}


def main() -> None:
    tokens, parents = (tf.placeholder(tf.int32, [None, None, None], name) for name in ("tokens", "parents"))
    gather_tree(tokens, parents, tf.placeholder(tf.int32, [None], "lengths"), END_TOKEN, name="beams")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "model.pb").write_bytes(tf.get_default_graph().as_graph_def().SerializeToString(deterministic=True))

    rng = np.random.RandomState(1)
    good = {
        "tokens": rng.randint(0, 9, (7, 4, 3), np.int32),
        "parents": rng.randint(0, 3, (7, 4, 3), np.int32),
        "lengths": np.array([7, 4, 0, 9], np.int32),
    }
    unused, used = good["parents"].copy(), good["parents"].copy()
    unused[0] = unused[4:, 1] = -1
    used[3, 0] = -1
    feeds = [good, {**good, "parents": unused}, {**good, "parents": used}, {**good, "lengths": good["lengths"][:3]}]
    with tf.Session() as session:
        runs = [record_run(session, number, feed) for number, feed in enumerate(feeds)]
    spec = {
        "about": "GatherTree with early ends and short lengths. A bad parent is an error only where a beam follows it.",
        "inputs": dict.fromkeys(good),
        "outputs": ["beams"],
        "rtol": 0,
        "atol": 0,
        "model": "model.pb",
        "oracle": f"TensorFlow {tf.__version__}",
        "runs": runs,
    }
    (FOLDER / "case.json").write_text(json.dumps(spec, indent=1) + "\n")


if __name__ == "__main__":
    main()
