"""Exporting a fitted model as an ONNX graph, from the user's raw columns to all its outputs."""
