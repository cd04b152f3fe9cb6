"""Kernel families that render to a bundle with no model."""
