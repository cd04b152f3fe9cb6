"""A port from CUDA: runs the original on the oracle and its translation on the emulator, and compares them."""
