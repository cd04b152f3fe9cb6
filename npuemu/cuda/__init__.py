"""The oracle: runs CUDA source on the CPU, with CUDA's semantics. It shares no code with the translator."""
