import torch

torch.ops.load_library("libemaops.so")


def ema_update_(state, x, half_life):
    decay = 0.5 ** (1.0 / half_life)
    torch.ops.emaops.ema_update(state, x, decay)
    return state
