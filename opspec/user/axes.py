"""Which sizes of a case must move together, and which may not move, judged from all of the user's cases."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from opspec.cases import MAX_RANK, AttributeInput, Case, Input, TensorInput, TensorListInput
from opspec.dtypes import is_float
from opspec.npy import open_npy
from opspec.shape_rules import ShapeRules
from opspec.user.names import folded, pair_names
from portio.errors import InputError, unknown_name

Axis = tuple[str, int]
"""A tensor's name, and an axis counted from the end, so that it means the same at every rank."""

_NO_LIMIT = 1 << 30
_NOT_SIZES = re.compile(r"dims?\d?|ax[ie]s\d?|perm|.*(mode|type|layout|dtype)|(start|end)dim")
_INVERSES = re.compile("inv|recip|avg|mean")
_SIZES = re.compile(
    r"^(?!.*(core|block|tile|ub|top|group))"
    r"([bcdhlmnstw]$|.*(row|col|len|size|num|count|dim|batch|hidden|head|total|elem|width|height|token|channel|feature))"
)


@dataclass(frozen=True)
class Group:
    """Axes that share one size. It stays a multiple of `step`, from `least` to `most`."""

    axes: tuple[Axis, ...]
    size: int
    least: int = 0
    most: int = _NO_LIMIT
    step: int = 1

    @property
    def is_free(self) -> bool:
        return self.nearest(1) != self.size or self.nearest(_NO_LIMIT) != self.size

    def nearest(self, size: int, step: int = 1) -> int:
        step = math.lcm(step, self.step)
        size = -(-max(size, self.least) // step) * step
        size = min(size, self.most // step * step)
        return size if size >= self.least and (size or not self.least) else self.size

    def pinned(self) -> "Group":
        return replace(self, least=self.size, most=self.size, step=1)


def size_of(case: Case, axis: Axis) -> int | None:
    tensor = case.tensors().get(axis[0])
    return tensor.shape[axis[1]] if tensor and len(tensor.shape) >= -axis[1] else None


def _volume(case: Case, axes: tuple[Axis, ...]) -> int:
    return math.prod(1 if (size := size_of(case, axis)) is None else size for axis in axes)


def _ruled(key: str, case: Case) -> list[Axis]:
    """The axes that `x[0]`, or `x` for all of them, names in this case."""
    found = re.fullmatch(r"\s*([^\[\]]+?)\s*(?:\[\s*([-+]?\d{1,4})\s*\])?\s*", key)
    if not found:
        raise InputError(f"the shape rule {key!r} must name an axis, as x[0] or x[-1], or a whole tensor, as x")
    name = pair_names([found[1]], case.inputs).get(found[1])
    axes = []
    for member, tensor in case.tensors().items():
        if name is not None and name in (member, member.rpartition(".")[0]):
            rank = len(tensor.shape)
            axes += [(member, at) for at in range(-rank, 0) if found[2] is None or int(found[2]) in (at, at + rank)]
    return axes


def check_rules(rules: ShapeRules, cases: Sequence[Case]) -> None:
    for key in (*rules.fixed, *rules.multiple_of, *rules.at_most):
        if cases and not any(_ruled(key, case) for case in cases):
            names = dict.fromkeys(name for case in cases for name in case.tensors())
            name = key.partition("[")[0].strip()
            cause = f"no case gives {name} that axis" if name in names else unknown_name("tensor", name, names)
            raise InputError(f"the shape rule {key!r}: {cause}")


def find_groups(case: Case, others: Sequence[Case]) -> list[Group]:
    """Axes are tied while no case shows them apart. An axis that is 1 in every case is there to broadcast."""
    members: list[list[Axis]] = []
    shown = [other.tensors() for other in (case, *others)]
    sizes = {
        (name, at): [each[name].shape[at] if name in each and len(each[name].shape) >= -at else None for each in shown]
        for name, tensor in shown[0].items()
        for at in range(-len(tensor.shape), 0)
    }
    for axis, mine in sizes.items():
        for group in members:
            pairs = list(zip(mine, sizes[group[0]], strict=True))
            # A bias that is [1, n] in one case and [m, n] in another is still tied to m where it is m.
            broadcasts = mine[0] != 1 and group[0][0] != axis[0]
            if mine[0] == pairs[0][1] and all(
                a == b or None in (a, b) or (broadcasts and 1 in (a, b)) for a, b in pairs
            ):
                group.append(axis)
                break
        else:
            members.append([axis])
    groups = [Group(tuple(axes), sizes[axes[0]][0] or 0) for axes in members]
    is_lone = len(groups) == 1
    return [
        group.pinned() if not is_lone and all(set(sizes[axis]) <= {1, None} for axis in group.axes) else group
        for group in groups
    ]


def find_mirrors(case: Case, others: Sequence[Case]) -> tuple[dict[str, tuple[Axis, ...]], list[Axis]]:
    """The integer attributes that are, in every case, one size or the product of several of one tensor.

    Also the axes that must stay, because an attribute may be their size and the cases do not settle it.
    """
    products: list[tuple[Axis, ...]] = []
    for name, tensor in case.tensors().items():
        axes = [(name, at) for at in range(-len(tensor.shape), 0)]
        products += [tuple(axes[start:end]) for start, end in combinations(range(len(axes) + 1), 2)]
        # These take in whatever leading axes a case has.
        products += [tuple((name, at) for at in range(-MAX_RANK, end)) for end in (0, -1)]
    products.sort(key=len)
    mirrors, doubtful = {}, []

    for name in case.inputs:
        values = [(each, value) for each in (case, *others) if (value := whole_attribute(each, name)) is not None]
        if (own := whole_attribute(case, name)) is None or all(value <= 1 for _, value in values):
            continue
        here = [product for product in products if _volume(case, product) == own]
        everywhere = [product for product in here if all(_volume(each, product) == value for each, value in values)]
        is_named = _SIZES.search(folded(name)) or (folded(name) == "k" and {"m", "n"} & set(map(folded, case.inputs)))
        is_shown = len({value for _, value in values}) > 1
        if everywhere and (is_shown or is_named):
            # A name such as total_length means every axis, even where the others are 1.
            is_total = re.search("total|numel|elem|count", folded(name))
            mirrors[name] = everywhere[-1 if is_total else 0]
        elif everywhere or (is_named and is_shown):
            doubtful += [axis for product in (everywhere or here)[:1] for axis in product]
    return mirrors, doubtful


def whole_attribute(case: Case, name: str) -> int | None:
    given = case.inputs.get(name)
    is_size = isinstance(given, AttributeInput) and not _NOT_SIZES.fullmatch(folded(name))
    value = given.value if is_size and isinstance(given, AttributeInput) else None
    return value if type(value) is int else None


def limited(groups: Sequence[Group], case: Case, others: Sequence[Case], rules: ShapeRules) -> list[Group]:
    """The groups, held to the user's rules, and to what lists, files and indices say of them."""
    groups = list(groups)

    def change(axes: Sequence[Axis], least: int = 0, most: int = _NO_LIMIT, step: int = 1, pin: bool = False) -> None:
        for number, group in enumerate(groups):
            if not set(axes).isdisjoint(group.axes):
                changed = Group(
                    group.axes, group.size, max(group.least, least), min(group.most, most), math.lcm(group.step, step)
                )
                groups[number] = group.pinned() if pin or group.least == group.most else changed

    def pin_sizes(sizes: set[int], *, products: bool = False) -> bool:
        found = [group.axes[0] for group in groups if group.size in sizes - {0, 1}]
        for pair in combinations(groups, 2) if products and not found else ():
            if pair[0].size * pair[1].size in sizes - {0, 1}:
                found += [group.axes[0] for group in pair]
        change(found, pin=True)
        return bool(found)

    for name, given in case.inputs.items():
        if (
            isinstance(given, AttributeInput)
            and isinstance(given.value, list)
            and not _NOT_SIZES.fullmatch(folded(name))
        ):
            numbers = [number for number in _members(given.value) if type(number) is int]
            pin_sizes({*numbers, sum(numbers)})
        elif isinstance(given, AttributeInput) and type(given.value) is float and _INVERSES.search(folded(name)):
            pin_sizes({group.size for group in groups if math.isclose(group.size * given.value, 1, rel_tol=1e-3)})
    for name, tensor in case.tensors().items():
        own = [(name, at) for at in range(-len(tensor.shape), 0)]
        has_own_data = tensor.file is not None or (tensor.group is not None and not is_float(tensor.dtype))
        change(own, pin=has_own_data)
        if (ends := _index_range(tensor)) is None:
            continue
        low, high, total = ends
        pin_sizes({total})
        change(own, pin=low == high and high > 0)
        # A scatter may need its indices distinct, so they grow only where the user's own already collide.
        count = max(math.prod(each.tensors()[name].shape) for each in (case, *others) if name in each.tensors())
        for axis in own if count**2 <= 6 * (high - low + 1) else ():
            change([axis], most=max(size_of(each, axis) or 0 for each in (case, *others)))
        if not pin_sizes({high, high + 1}, products=True):
            for group in [group for group in groups if group.size > high and set(own).isdisjoint(group.axes)]:
                change(group.axes, least=high + 1)
    for key in rules.fixed:
        change(_ruled(key, case), pin=True)
    for key, step in rules.multiple_of.items():
        change(_ruled(key, case), step=step)
    for key, most in rules.at_most.items():
        change(_ruled(key, case), most=most)
    return groups


def _members(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for member in value:
            yield from _members(member)
    else:
        yield value


def _index_range(tensor: TensorInput) -> tuple[int, int, int] | None:
    """The least and greatest value and the known total, if the tensor could hold indices, lengths or counts."""
    if tensor.dtype not in ("int32", "int64", "uint32", "uint64", "int16", "uint16") or 0 in tensor.shape:
        return None
    if tensor.file is not None:
        stored = np.asarray(open_npy(tensor.file))
        return int(stored.min()), int(stored.max()), int(stored.sum())
    low, high = map(int, tensor.range or (0, 9))
    # -1 marks padding. Anything lower is data.
    return (low, high, high * math.prod(tensor.shape) if low == high else 0) if low >= -1 else None


def resized(case: Case, sizes: Mapping[Axis, int], mirrors: Mapping[str, tuple[Axis, ...]]) -> Case:
    def tensor(given: TensorInput, name: str) -> TensorInput:
        shape = tuple(sizes.get((name, at), given.shape[at]) for at in range(-len(given.shape), 0))
        return given if shape == given.shape else given.model_copy(update={"shape": shape, "group": None})

    inputs: dict[str, Input | None] = dict(case.inputs)
    for name, given in case.inputs.items():
        if isinstance(given, TensorInput):
            inputs[name] = tensor(given, name)
        elif isinstance(given, TensorListInput):
            members = (tensor(member, f"{name}.{number}") for number, member in enumerate(given.tensors))
            inputs[name] = TensorListInput(tensors=tuple(members))
    moved = case.model_copy(update={"inputs": inputs})
    for name, product in mirrors.items():
        inputs[name] = AttributeInput(value=_volume(moved, product))
    return moved.model_copy(update={"inputs": inputs})
