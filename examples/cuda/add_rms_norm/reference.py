import numpy as np


def reference(x, residual, weight, eps=1e-6):
    total = x + residual
    return total / np.sqrt(np.mean(total * total, axis=-1, keepdims=True) + eps) * weight, total
