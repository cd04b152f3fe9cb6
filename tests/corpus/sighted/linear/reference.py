def reference(x, w):
    return x @ w
