"""Runs an operator that a torch binding launches."""
