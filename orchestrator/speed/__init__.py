"""The time of a kernel: judging it by the PERFORMANCE gate, and showing where it goes."""
