"""Hands the launches of a matrix product or of attention to our cube templates."""
