import numpy as np


def reference(x, alpha):
    return x / np.sqrt(1 + alpha * x * x)
