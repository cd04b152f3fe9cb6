from pathlib import Path

import numpy as np

random = np.random.default_rng()
x = random.integers(-4, 5, (16, 16)).astype(np.float16)
w = random.integers(-4, 5, (32, 16, 16)).astype(np.float16)
Path("input").mkdir(exist_ok=True)
Path("output").mkdir(exist_ok=True)
x.tofile("input/x.bin")
w.tofile("input/w.bin")
np.maximum(x.astype(np.float32) @ w.astype(np.float32), 0).tofile("output/golden.bin")
