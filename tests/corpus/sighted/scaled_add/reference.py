def reference(x, y, alpha):
    return x + alpha * y
