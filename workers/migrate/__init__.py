"""Ports a user's own A3 operator to A5 by rewriting its source. It needs no model, and runs nothing."""
