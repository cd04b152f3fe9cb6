"""Renames what A5 has under another name."""

import re

from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan

NAMES = {
    "__device__": "__aicore__",
    "__shared__": "__ubuf__",
    "__syncthreads": "asc_syncthreads",
    "__threadfence": "asc_threadfence",
    "__threadfence_block": "asc_threadfence_block",
    "__activemask": "asc_activemask",
    "__half": "half",
    "__half2": "half2",
    "__nv_bfloat16": "bfloat16_t",
    "nv_bfloat16": "bfloat16_t",
    "__nv_bfloat162": "bfloat16x2_t",
    "nv_bfloat162": "bfloat16x2_t",
    "__expf": "expf",
    "__logf": "logf",
    "__CUDA_ARCH__": "800",
    "__CUDACC_VER_MAJOR__": "12",
    **{
        f"atomic{op}": f"asc_atomic_{op.lower()}"
        for op in ["Add", "Sub", "Exch", "Min", "Max", "Inc", "Dec", "CAS", "And", "Or", "Xor"]
    },
    **{f"__h{op}2": f"__h{op}x2" for op in ("add", "sub", "mul", "fma")},
    **{f"__{op}_sync": f"asc_{op}" for op in ["shfl", "shfl_up", "shfl_down", "shfl_xor", "all", "any", "ballot"]},
    **dict.fromkeys(("__ldg", "__ldca", "__ldcs"), "A5Port::LoadCached"),
    "__ldcg": "A5Port::LoadFresh",
    **dict.fromkeys(("__stcg", "__stcs"), "asc_stcg"),
}


def rename(program: Program, _: Plan) -> Answers:
    for file, word in program.find(WORD, everywhere=True):
        if re.search(r"_sync\s*\([^,]*$", file.code[max(0, word.start() - 60) : word.start()]):
            continue
        if word[0].startswith("__CUDA") and re.search(
            r"def\w*\W*$", file.code[file.line_start(word.start()) : word.start()]
        ):
            yield Edit(file, *word.span(), "__cplusplus")
        elif word[0] in NAMES:
            yield Edit(file, *word.span(), NAMES[word[0]])
            if word[0].endswith("_sync") and file.code[word.end()] == "(":
                items = file.split(word.end() + 1, file.closer(word.end()))
                yield Edit(file, items[0][0], items[1][0], "")
