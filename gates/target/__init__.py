"""UNSUPPORTED_ON_TARGET: device code that the target drops, refuses to build, or runs to another result."""

from gates.target.gate import TargetGate

__all__ = ["TargetGate"]
