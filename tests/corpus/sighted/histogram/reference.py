import numpy as np


def reference(values):
    return np.bincount(values, minlength=32).astype(np.int32)
