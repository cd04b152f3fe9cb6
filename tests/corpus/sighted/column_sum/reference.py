def reference(matrix):
    return matrix.sum(axis=0)
