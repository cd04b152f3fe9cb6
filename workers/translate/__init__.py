"""Turns CUDA source into A5 SIMT source, by edits that keep its names and comments. Nothing here runs it."""
