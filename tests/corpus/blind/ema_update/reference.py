def reference(state, x, decay):
    return {"state": decay * state + (1 - decay) * x}
