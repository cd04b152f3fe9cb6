from pathlib import Path

import torch

torch.ops.load_library(str(Path(__file__).parent / "libseqops.so"))


def length_scale(x, scale, lengths):
    return torch.ops.seqops.length_scale(x, scale, lengths.to(torch.int32))
