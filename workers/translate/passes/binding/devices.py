"""The device, its guards and its streams."""

import re

from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Remark

_CUDA = r"(?:(?:::)?\b(?:at|c10|torch)::cuda::)"
_SCOPE = rf"(?:{_CUDA}|(?<![\w:.>]))"
_CALL = r"\s*\(\s*\)"
_RENAMED = {
    rf"\btype{_CALL}\s*\.\s*is_cuda\b|\bis_cuda(?={_CALL})": "is_privateuseone",
    r"\bkCUDA\b": "kPrivateUse1",
    r"(?:(?<=\bDeviceType::)|(?<=\bDispatchKey::))CUDA\b": "PrivateUse1",
    r"\bAutogradCUDA\b": "AutogradPrivateUse1",
    rf"{_SCOPE}getCurrentCUDAStream\b": "c10_npu::getCurrentNPUStream",
    rf"{_SCOPE}getDefaultCUDAStream\b": "c10_npu::getDefaultNPUStream",
    rf"{_SCOPE}CUDAStream\b": "c10_npu::NPUStream",
    rf"{_SCOPE}OptionalCUDAGuard\b": "c10::OptionalDeviceGuard",
    rf"{_SCOPE}CUDAGuard\b": "c10::DeviceGuard",
    rf"{_CUDA}current_device{_CALL}": "c10_npu::getCurrentNPUStream().device_index()",
    rf"{_CUDA}(?:device_)?synchronize{_CALL}": "cudaDeviceSynchronize()",
    rf"{_CUDA}warp_size{_CALL}|\bC10_WARP_SIZE\b": "32",
    rf"{_CUDA}getCurrentDeviceProperties{_CALL}": (
        "[] { static cudaDeviceProp properties; cudaGetDeviceProperties(&properties, 0); return &properties; }()"
    ),
    rf"\bC10_CUDA_KERNEL_LAUNCH_CHECK{_CALL}": 'TORCH_CHECK(cudaGetLastError() == cudaSuccess, "the launch failed")',
    r"\bCUDA_KERNEL_ASSERT\b": "assert",
    r"\bC10_HOST_DEVICE\b": "__host__ __device__",
    r"\bC10_DEVICE\b": "__device__",
    r"\bC10_LAUNCH_BOUNDS_[12]\b": "__launch_bounds__",
}
_ANY = re.compile("|".join(f"({pattern})" for pattern in _RENAMED))
_NAMES = list(_RENAMED.values())


def rename(program: Program) -> Answers:
    renamed = set()
    for file, found in program.find(_ANY, everywhere=True):
        renamed.add((file, found.start()))
        yield Edit(file, *found.span(), _NAMES[(found.lastindex or 1) - 1])
    for file, found in program.find(r"\bTORCH_LIBRARY_IMPL\w*\s*\([^,()]+,\s*(CUDA)\b", everywhere=True):
        yield Edit(file, *found.span(1), "PrivateUse1")
    for file, found in program.find(r'\b[dD]evice(?:\s+\w+)?\s*[({]\s*"(____)', everywhere=True):
        if file.text[slice(*found.span(1))] == "cuda":
            yield Edit(file, *found.span(1), "npu")
    for file, found in program.find(r"\b(?:(?:C10|AT)_CUDA_CHECK|THCudaCheck)\s*(?=\()", everywhere=True):
        if not file.code[file.line_start(found.start()) : found.start()].rstrip().endswith("define"):
            closer = file.closer(found.end())
            yield Edit(file, *found.span(), "TORCH_CHECK")
            yield Edit(file, closer, closer, ' == cudaSuccess, "a call of the runtime failed"')
    # CUDA's guards also take a bare index.
    for file, found in program.find(r"CUDAGuard\s+\w+\s*[({]([^;]*?(?:get_device|index)\s*\(\s*\)|\s*\d+)\s*[)}]\s*;"):
        yield Edit(file, found.start(1), found.start(1), "c10::Device(c10::kPrivateUse1, ")
        yield Edit(file, found.end(1), found.end(1), ")")
    for file, found in program.find(rf"{_CUDA}\w+"):
        if (file, found.start()) not in renamed:
            yield Remark(file, found.start(), f"{found[0]} has no equivalent in torch_npu that we know of", stops=True)


def launches(program: Program) -> Answers:
    for file, found in program.find(r"<<<((?:(?!<<<)[^;])*?)>>>\s*\(", everywhere=True):
        items = file.split(*found.span(1))
        if len(items) in (2, 3):
            yield Edit(file, items[-1][1], items[-1][1], ", 0" * (len(items) == 2) + ", A5Port::LaunchStream()")
        elif len(items) == 4:
            start, end = items[3]
            stream = file.text[start:end]
            is_current = stream in ("0", "NULL", "nullptr", "c10_npu::getCurrentNPUStream()")
            yield Edit(file, start, end, f"A5Port::LaunchStream({'' if is_current else stream})")
