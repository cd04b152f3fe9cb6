import torch

torch.ops.load_library("libdenseops.so")


def matmul(a, b):
    """a @ b for float16 matrices, as float32."""
    return torch.ops.denseops.dense_matmul(a, b)
