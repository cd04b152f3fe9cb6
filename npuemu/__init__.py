"""A CPU emulator of AscendC, in the form of a toolchain that stands in for CANN."""
