def reference(x, gate):
    return x * gate + x
