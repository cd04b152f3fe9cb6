"""Gives the runtime's calls, types and constants their names on A5, and says which have none."""

import re

from workers.translate.file import File
from workers.translate.passes.host.libraries import is_library_name
from workers.translate.passes.host.scopes import Names, call_opener, names_of, preceding
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

_SAME = """
    GetLastError PeekAtLastError GetErrorString GetErrorName SetDevice GetDevice GetDeviceCount DeviceSynchronize
    StreamCreate StreamDestroy StreamSynchronize StreamWaitEvent EventCreate EventDestroy EventRecord EventSynchronize
    EventElapsedTime Malloc MallocAsync MallocPitch MallocHost Free FreeAsync FreeHost MemGetInfo Memcpy MemcpyAsync
    Memcpy2D Memcpy2DAsync Memset MemsetAsync Memset2D GetDeviceProperties DeviceGetAttribute MemcpyToSymbol
    MemcpyFromSymbol MemcpyToSymbolAsync MemcpyFromSymbolAsync GetSymbolAddress GetSymbolSize
"""
_ATTRIBUTES = """
    ComputeCapabilityMajor ComputeCapabilityMinor MultiProcessorCount MaxThreadsPerMultiProcessor WarpSize
    MaxBlocksPerMultiprocessor MaxThreadsPerBlock MaxBlockDimX MaxBlockDimY MaxBlockDimZ MaxGridDimX MaxGridDimY
    MaxGridDimZ MaxRegistersPerBlock MaxRegistersPerMultiprocessor L2CacheSize TotalConstantMemory ClockRate
    MaxSharedMemoryPerBlock MaxSharedMemoryPerBlockOptin MaxSharedMemoryPerMultiprocessor MemoryClockRate
    GlobalMemoryBusWidth ComputeMode CooperativeLaunch GpuOverlap ConcurrentKernels ManagedMemory
    ConcurrentManagedAccess
"""
_CONSTANTS = """
    ErrorInvalidValue ErrorMemoryAllocation ErrorInvalidConfiguration ErrorNoDevice ErrorInvalidDevice ErrorNotReady
    ErrorNotSupported ErrorLaunchFailure ErrorUnknown ErrorInsufficientDriver StreamDefault StreamNonBlocking
    EventDefault EventBlockingSync EventDisableTiming HostAllocDefault ComputeModeDefault ComputeModeProhibited
"""
_KINDS = "HostToHost HostToDevice DeviceToHost DeviceToDevice Default"
# A query waits, so it never answers that the work is not done.
_OTHERS = {
    "ThreadSynchronize DeviceReset ThreadExit": "DeviceSynchronize",
    "StreamCreateWithFlags StreamCreateWithPriority": "StreamCreate",
    "StreamQuery": "StreamSynchronize",
    "EventQuery": "EventSynchronize",
    "EventCreateWithFlags": "EventCreate",
    "HostAlloc": "MallocHost",
    "HostAllocPortable HostAllocWriteCombined": "HOST_ALLOC_DEFAULT",
    "Memset2DAsync": "Memset2D",
    "DeviceProp": "DeviceProperties",
    "DeviceAttr": "DeviceAttribute",
    "DriverGetVersion RuntimeGetVersion": "GetVersion",
    "DeviceGetStreamPriorityRange": "StreamPriorityRange",
    "ErrorCudartUnloading": "ERROR_RUNTIME_UNLOADING",
}


def _capitals(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()


NAMES = {
    "cudaError": "aclError",
    "cudaError_t": "aclError",
    "cudaSuccess": "ACL_SUCCESS",
    "cudaStream_t": "aclrtStream",
    "cudaEvent_t": "aclrtEvent",
    "cudaMemcpyKind": "aclrtMemcpyKind",
    "cudaStreamLegacy": "nullptr",
    "cudaStreamPerThread": "nullptr",
    **{f"cudaMemcpy{kind}": f"ACL_MEMCPY_{_capitals(kind)}" for kind in _KINDS.split()},
    **{f"cuda{name}": f"A5Port::{name}" for name in _SAME.split()},
    **{f"cuda{name}": f"A5Port::{_capitals(name)}" for name in _CONSTANTS.split()},
    **{f"cudaDevAttr{name}": f"A5Port::DeviceAttribute::{name}" for name in _ATTRIBUTES.split()},
    **{f"cuda{name}": f"A5Port::{new}" for names, new in _OTHERS.items() for name in names.split()},
}
_CUDAS = re.compile(r"\b(cu(da)?[A-Z]\w*|CU(device|context|module|function|stream|event|result)\w*|nvrtc[A-Z]\w*)")
_REASONS = {
    r"Graphics": "A5 shares no memory with a graphics library",
    r"Texture|Surface|Array|Channel|Resource|(Address|Filter|Read|Boundary)Mode": "A5 has no textures or surfaces",
    r"Graph|Capture": "graphs are not ported",
    r"Cooperative": "A5 has no barrier across a grid",
    r"Launch": "only launches with <<<>>> are ported",
    r"Mapped|HostGetDevicePointer": "host memory that kernels can reach is not ported",
    r"^(cu[A-Z]|CU|nvrtc)(?!\w*omplex)": "the driver's API is not ported",
}


def is_users(names: Names, word: str) -> bool:
    """Whether the program itself gives the name a meaning."""
    if word in names.macro_names or any(each.type or each.declarator == each.name for each in names.declarations(word)):
        return True
    # A macro's parameter, or a flag that an `#if` tests.
    return any(file.in_directive(at) and not names.macro_at(file, at) for file, at in names.of(word))


def _runs_on_device(program: Program, file: File, at: int) -> bool:
    function = program.function_at(file, at)
    return bool(function and function.space in ("kernel", "device"))


def _stop(file: File, at: int, word: str) -> Remark:
    reason = next((reason for pattern, reason in _REASONS.items() if re.search(pattern, word)), "it has no form on A5")
    return Remark(file, at, f"{word} cannot be ported: {reason}.", stops=True)


def rename_runtime(program: Program, _: Plan) -> Answers:
    names = names_of(program)
    for file, found in program.find(_CUDAS, everywhere=True):
        word, (start, end) = found[0], found.span()
        before = preceding(file, start)
        is_compiled = names.code(file)[start] != " "
        is_wrapped = word in NAMES and word in names.macro_names
        if is_library_name(word) or (is_users(names, word) and not is_wrapped) or re.search(r"(\w::|\.|->)$", before):
            continue
        if is_wrapped and is_compiled:
            yield Remark(
                file, start, f"A macro takes the place of {word}, and cannot be ported. Rename it.", stops=True
            )
        elif word in NAMES and is_compiled and call_opener(file, end) and _runs_on_device(program, file, start):
            yield Remark(file, start, f"{word} is called in device code, which A5 does not allow.", stops=True)
        elif word in NAMES:
            tag = re.search(r"(\b(struct|enum)\s+|::)$", file.code[max(start - 20, 0) : start])
            yield Edit(file, start - len(tag[0] if tag else ""), end, NAMES[word])
        elif is_compiled:
            yield _stop(file, start, word)
