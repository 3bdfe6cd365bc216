"""Compares single ops with TensorFlow, over their types, attributes and awkward values. See docs/testing.md."""
