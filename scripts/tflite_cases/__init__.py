"""Writes .tflite files op by op, and records what TFLite Micro or LiteRT makes of them."""
