import torch

torch.ops.load_library("libbucketops.so")


def bucket_sum(values, ids, buckets):
    return torch.ops.bucketops.bucket_sum(values.flatten(), ids.flatten().int(), buckets)
