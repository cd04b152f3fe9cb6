"""ARCH35_WRAP_CHEAT: the vendor's own A5 operator is not included, called or copied."""

from gates.wrap.gate import WrapGate

__all__ = ["WrapGate"]
