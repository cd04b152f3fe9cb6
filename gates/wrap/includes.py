"""Which included files are the vendor's own operators."""

import os
import posixpath
import re

from gates.wrap.vendor import A5_MARK, VendorTree
from kb.catalogue import vendor_headers

# Where the toolkit installs its operators, and what their repositories are called.
_OPERATOR_LIBRARY = re.compile(
    r"(^|/)(opp/built-in|op_impl/ai_core|tbe/impl|(cann[-_])?ops[-_](nn|transformer|math|cv|legacy|adv)|opp(?=/))/",
    re.IGNORECASE,
)
# Those folders also hold what any operator may use: host interfaces, logging, tiling bases, arithmetic.
_SUPPORT = re.compile(r"(^|/)(op_api|op_proto|aclnnop|op_common|common|utils?|inc)/")
_TEMPLATE_LIBRARY = re.compile(r"(^|/)(catlass|tla|act|blaze|pto|atv(c|oss)|shmem)/")
_TOOLKIT_API = re.compile(
    r"(^|/)((adv|basic|c|simt|tensor|micro|highlevel)_api|reg_compute|tikcfw|dav_\w+)/|(^|/)kernel_(operator|reg|micro)_"
    r"|^lib/"
)
_OLDER_CHIP = re.compile(r"(^|/)(arch|v)(20|22|32)/")
_BORROWED = re.compile(r"(^|/)(third_?party|3rd_?party|external|vendor)/", re.IGNORECASE)


def is_library(path: str) -> bool:
    return path in vendor_headers() or bool(_TEMPLATE_LIBRARY.search(path) or _TOOLKIT_API.search(path))


def _is_in_operator_library(path: str) -> bool:
    library = _OPERATOR_LIBRARY.search(path)
    if not library or _OLDER_CHIP.search(path):
        return False
    return bool(A5_MARK.search(path)) or not _SUPPORT.search(path[library.end() :])


def names_operator(header: str, vendor: VendorTree | None) -> bool:
    """Whether an include that the tree cannot satisfy asks for the vendor's A5 operator."""
    name = posixpath.normpath(header.replace("\\", "/"))
    if is_library(name):
        return False
    return bool(A5_MARK.search(name) or _is_in_operator_library(name) or (vendor and vendor.a5_file(name)))


def is_operator(file: str, folder: str, vendor: VendorTree | None, *, given: bool) -> bool:
    """Whether a file is the vendor's A5 operator, and so not the work of the operator in `folder`.

    `given` says that it was found outside the project, on an include path.
    """
    # What the two paths share, such as the name of a checkout, says nothing about the file.
    apart = file[len(os.path.commonpath([file, folder])) :]
    if is_library(apart):
        return False
    if vendor and vendor.holds(file):
        if not vendor.holds(f"{folder}/"):
            return vendor.is_a5(file)
        another = not file.startswith(f"{folder}/") and "/op_kernel/" in file and not _SUPPORT.search(apart)
        return another and vendor.is_a5(file)
    if file.startswith(f"{folder}/"):
        return bool(_BORROWED.search(apart)) and _is_in_operator_library(apart) and bool(A5_MARK.search(apart))
    return _is_in_operator_library(apart) or (given and bool(A5_MARK.search(apart)))
