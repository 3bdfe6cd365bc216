"""Records tests/gradients from TensorFlow."""
