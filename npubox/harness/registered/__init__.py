"""Runs a registered operator as CANN would: its own inference and tiling, then the kernel that its key picks."""
