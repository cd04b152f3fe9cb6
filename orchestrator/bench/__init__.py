"""`port bench`: the profile of one kernel, or a fair comparison of two."""
