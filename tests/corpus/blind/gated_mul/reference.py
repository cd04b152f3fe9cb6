import numpy as np


def reference(x, gate, alpha):
    return alpha * x * np.maximum(gate, 0)
