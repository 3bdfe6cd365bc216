"""Recipes for the ONNX fixtures, and the recorder that runs them through ONNX Runtime."""
