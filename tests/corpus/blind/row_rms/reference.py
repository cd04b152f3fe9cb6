import numpy as np


def reference(x, gamma, epsilon):
    return gamma * x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon)
