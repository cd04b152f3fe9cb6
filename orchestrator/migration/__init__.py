"""`port run` on a user's own A3 operator: rewrite it, run both, and deliver a patch."""
