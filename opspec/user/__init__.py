"""Operators that only a user's reference describes: running it, matching it to a signature, and varying its cases."""
