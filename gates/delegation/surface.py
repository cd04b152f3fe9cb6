"""What a tree's own C++ offers to its callers."""

import re
from dataclasses import dataclass, field

from gates.delegation.names import words, words_of

_AFFIXES = words("npu custom op ops kernel impl forward fwd ascend ascendc run launch call do my fused apply v")


@dataclass
class Surface:
    """`operators` holds the stems of its operators' and kernels' names, and `registered` those of its OpDef classes.

    `schemas` are the names that it gives to torch. `tensors` and `scalars` are what its parameters are called.
    """

    operators: set[str] = field(default_factory=set)
    registered: set[str] = field(default_factory=set)
    schemas: set[str] = field(default_factory=set)
    tensors: set[str] = field(default_factory=set)
    scalars: set[str] = field(default_factory=set)

    def names_operator(self, name: str) -> bool:
        return bool(stem(name)) and stem(name) in self.operators

    def owns(self, symbol: str) -> bool:
        """Whether the build generates this aclnn function for a version of one of the tree's operators."""
        if not symbol.startswith("aclnn"):
            return False
        generated = re.fullmatch(r"aclnn(?:Inner)?(\w+?)(?:V\d)?(?:GetWorkspaceSize)?", symbol)
        return generated is not None and any(
            re.fullmatch(rf"{generated[1].lower()}(v\d)?", name) for name in self.registered
        )


def stem(name: str) -> str:
    return "".join(word for word in words_of(name) if word not in _AFFIXES and not word.isdigit())
