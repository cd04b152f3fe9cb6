def reference(state, x, gate):
    state *= 0.5
    state += x
    return state * gate
