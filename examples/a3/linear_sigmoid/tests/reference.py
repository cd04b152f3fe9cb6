import numpy as np


def reference(x, w):
    return 1 / (1 + np.exp(-(x @ w.T)))
