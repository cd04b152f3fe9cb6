from .functional import gated_mul

__all__ = ["gated_mul"]
