"""Allocation in the forms that other tools take: an environment, a table and ONNX models."""
