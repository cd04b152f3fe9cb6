"""The names of NVIDIA's libraries, and which of their calls compute."""

import re
from dataclasses import dataclass
from functools import lru_cache

from workers.translate.file import File
from workers.translate.passes.host.scopes import call_opener, names_of, next_sign, qualified_start
from workers.translate.program import Program

_TITLES = {
    "cuBLAS": r"cublas[A-Z]\w*|CUBLAS(LT)?_\w+|CUDA_[RC]_\d+\w+|cudaDataType(_t)?",
    "cuDNN": r"cudnn[A-Z]\w*|CUDNN_\w+|cudnn_frontend",
    "cuRAND": r"curand([A-Z]\w*|_(init|uniform|normal|log_normal|poisson)\w*|4)?|CURAND_\w+",
    "cuFFT": r"cufft[A-Z]\w*|CUFFT_\w+",
    "cuSPARSE": r"cusparse[A-Z]\w*|CUSPARSE_\w+",
    "cuSOLVER": r"cusolver[A-Z]\w*|CUSOLVER_\w+",
    "cuTENSOR": r"cutensor[A-Z]\w*|CUTENSOR_\w+",
    "NCCL": r"nccl[A-Z]\w*",
    "MPI": r"MPI_[A-Z]\w*",
    "NPP": r"npp[is][A-Z]\w*",
    "NVTX": r"nvtx[A-Z]\w*|NVTX_(VERSION|EVENT_ATTRIB_STRUCT_SIZE|COLOR_ARGB|MESSAGE_TYPE_ASCII)|NVTX3_FUNC_RANGE",
    "the profiler": r"cu(da)?Profiler(Start|Stop)",
    "Thrust": r"thrust",
    "CUTLASS": r"cutlass|cute",
    "CUB": r"Device(Segmented)?(Reduce|Scan|RadixSort|Sort|MergeSort|Select|Partition|Histogram|RunLengthEncode)",
}
_PATTERNS = {title: re.compile(pattern) for title, pattern in _TITLES.items()}
_ANY = re.compile("|".join(_TITLES.values()))
_NAMESPACES = re.compile(r"thrust|cutlass|cute|cudnn_frontend|Device\w+")
_MEMBERS = re.compile(r"(?:\s*::\s*\w+)*")
_SETS_UP = re.compile(
    r"nvtx\w+|NVTX3\w+|\w+Profiler\w+|MPI_(Init|Finalize|Barrier)|nccl(CommInit\w+|GetUniqueId|Group\w+)|cufftPlan\w+"
    r"|\w*(Create|Destroy|Get(Error|Status)(String|Name)|SetAttribute)\w*"
    r"|\w+Set\w*(Stream|Mode|MathType|Descriptor|Workspace|WorkArea|Seed|Offset|Ordering)\w*"
)


@dataclass(frozen=True)
class LibraryName:
    """`word` is at `at`. The span has its scopes and, for a call, its arguments."""

    file: File
    at: int
    word: str
    spelled: str
    start: int
    end: int
    is_call: bool

    @property
    def library(self) -> str:
        return next(title for title, pattern in _PATTERNS.items() if pattern.fullmatch(self.word))

    @property
    def sets_up(self) -> bool:
        return self.is_call and bool(_SETS_UP.fullmatch(self.word))

    @property
    def computes(self) -> bool:
        is_cast = self.word.endswith("_t")
        return bool(_NAMESPACES.fullmatch(self.word)) or (self.is_call and not self.sets_up and not is_cast)


def is_library_name(word: str) -> bool:
    return bool(_ANY.fullmatch(word))


@lru_cache(maxsize=2)
def library_names(program: Program) -> tuple[LibraryName, ...]:
    """Each use in compiled code of a name that the program does not define itself."""
    names, found = names_of(program), []
    for word in filter(_ANY.fullmatch, names.sites):
        if word in names.macro_names or any(each.type for each in names.declarations(word)):
            continue
        for file, at in names.of(word):
            members = _MEMBERS.match(file.code, at + len(word))
            start, end = qualified_start(file, at), members.end() if members else at
            is_tested = file.in_directive(at) and not names.macro_at(file, at)
            if is_tested or (_NAMESPACES.fullmatch(word) and next_sign(file, at + len(word)) != ":"):
                continue
            spelled, opener = "".join(file.code[start:end].split()), call_opener(file, end)
            end = file.closer(opener) + 1 if opener else end
            found.append(LibraryName(file, at, word, spelled, start, min(end, len(file.text)), opener is not None))
    return tuple(sorted(found, key=lambda each: (each.file.name, each.at)))
