import sys

import numpy as np

output, golden = (np.fromfile(name, np.float32) for name in sys.argv[1:3])
same = np.array_equal(output, golden)
print("test pass" if same else "test failed")
sys.exit(not same)
