"""The kernel families that ship with the tool."""

from templates.family import Family
from templates.flash_attention import FlashAttention

FAMILIES: tuple[Family, ...] = (FlashAttention(),)


def find_family(op: str, target: str) -> Family | None:
    return next((family for family in FAMILIES if family.op == op and target in family.targets), None)
