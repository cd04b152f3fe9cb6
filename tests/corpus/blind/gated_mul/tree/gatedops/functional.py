import torch

from . import _C


def gated_mul(x: torch.Tensor, gate: torch.Tensor, alpha: float = 1.0) -> torch.Tensor:
    return _C.gated_mul(x.contiguous(), gate.contiguous(), alpha)
