import numpy as np


def reference(values, ids, buckets):
    live = (ids >= 0) & (ids < buckets)
    sums = np.zeros(buckets)
    np.add.at(sums, ids[live], values[live])
    return sums
