import numpy as np


def reference(x, scale, lengths):
    live = np.arange(x.shape[1])[None, :] < lengths.reshape(-1, 1)
    return np.where(live, x * scale.reshape(-1, 1), 0.0)
