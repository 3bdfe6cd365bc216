"""Seeded random ONNX graphs with free sizes and control flow. docs/onnx.md says how to check Ingot on them."""
