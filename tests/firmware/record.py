"""Records what TensorFlow computes for the model of samples/cortex_m, at its longest input."""

from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

here = Path(__file__).resolve().parent
samples = np.sin(np.arange(64, dtype=np.float32) ** 1.2 / 4)
with tf.Graph().as_default(), tf.Session() as session:
    model = (here.parents[1] / "samples/cortex_m/waveform.pb").read_bytes()
    tf.import_graph_def(tf.GraphDef.FromString(model), name="")
    probabilities = session.run("probabilities:0", {"samples:0": samples})
np.savez(here / "waveform.in.npz", samples=samples)
np.savez(here / "waveform.out.npz", probabilities=probabilities)
