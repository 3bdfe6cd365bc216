"""Records the gradients of seeded random graphs from TensorFlow."""
