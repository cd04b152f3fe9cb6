"""Turns a kernel's launches into calls of a launcher, which gives the cube those that it was shown to get right."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import jinja2

from workers.translate.cube.guard import Guard
from workers.translate.cube.signature import Signature, signature_of
from workers.translate.cube.swap import Swap
from workers.translate.file import File
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Pass, Plan

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), undefined=jinja2.StrictUndefined, trim_blocks=True
)
_WIDTH = 104
_LAUNCH = r"\b{}\b(\s*<(?!<)[^;{{}}]*?>)?[\s\\]*<<<([^;]*?)>>>[\s\\]*\("


def _fresh(name: str, taken: Collection[str]) -> str:
    return _fresh(f"{name}_", taken) if name in taken else name


def _wrapped(items: Sequence[str], joint: str) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1] + joint + item) <= _WIDTH:
            lines[-1] += joint + item
        else:
            lines.append(item)
    return lines


def _instance(signature: Signature, spelled: str) -> str:
    """Whether the launcher's template arguments are those of the kernel that was run."""
    given = File.of("", spelled.partition("<")[2].rpartition(">")[0])
    values = [given.text[start:end] for start, end in given.split(0, len(given.text))]
    pairs = zip(signature.generics, values, strict=False)
    tests = (
        f"std::is_same<{name}, {value}>::value" if is_type else f"{name} == {value}" for (name, is_type), value in pairs
    )
    return " && ".join(tests)


def _launcher(name: str, signature: Signature, swaps: Sequence[Swap], defined: Collection[str]) -> str:
    taken = {word for text in (signature.head, *signature.declarations) for word in WORD.findall(text)}
    own = ("grid", "block", "shared", "stream", "agrees", "problem")
    names = {each: _fresh(each, {*taken, *defined}) for each in own}
    is_attention = swaps[0].call == "CubeAttention"
    branches = []
    for swap in swaps:
        guard = Guard(swap, names["problem"], names)
        branches.append(
            {
                "instance": _instance(signature, swap.spelled),
                "type": swap.call,
                "call": guard.call,
                "fields": [*swap.fields, *((size.name, guard.value(size)) for size in swap.sizes)],
                "conditions": [line for group in guard.conditions() for line in _wrapped(group, " && ")],
            }
        )
    configuration = "dim3 {grid}, dim3 {block}, size_t {shared}, cudaStream_t {stream}".format_map(names)
    generics = ", ".join(each for each, _ in signature.generics)
    return _TEMPLATES.get_template("launcher.cu.j2").render(
        name=name,
        kernel=signature.kernel.name,
        what="attention" if is_attention else "a matrix product",
        head=signature.head,
        parameters=[configuration, *_wrapped(signature.declarations, ", ")],
        branches=branches,
        names=names,
        generics=f"<{generics}>" if generics else "",
        arguments=", ".join(signature.names),
    )


def _lent(file: File, opener: int, signature: Signature) -> Iterator[Edit]:
    """Managed memory must be on the device for the template, as for a launch."""
    for (start, end), declaration in zip(
        file.split(opener + 1, file.closer(opener)), signature.declarations, strict=False
    ):
        if "*" in declaration and file.code[start:end] not in ("0", "NULL", "nullptr", "__VA_ARGS__"):
            yield from (Edit(file, start, start, "A5Port::Reachable("), Edit(file, end, end, ")"))


def _launches(program: Program, signature: Signature, launcher: str) -> Iterator[Edit]:
    is_managed = any(program.find(r"\bcudaMallocManaged\b"))
    for file, launch in program.find(_LAUNCH.format(signature.kernel.name)):
        yield from _lent(file, launch.end() - 1, signature) if is_managed else ()
        given = [file.text[start:end] for start, end in file.split(*launch.span(2))]
        configuration = ", ".join([*given, *["", "", "0", "nullptr"][len(given) :]])
        gap = "" if file.text[launch.end()].isspace() else " "
        generics = file.text[slice(*launch.span(1))].strip() if launch[1] else ""
        yield Edit(file, *launch.span(), f"{launcher}{generics}({configuration},{gap}")


def _hand_over(program: Program, plan: Plan) -> Answers:
    words = {word for file in program.files.values() for word in WORD.findall(file.code)} if plan.swaps else set()
    for kernel in dict.fromkeys(swap.kernel for swap in plan.swaps):
        if isinstance(signature := signature_of(program, kernel), Signature):
            name, first = _fresh(f"{kernel}_on_cube", words), signature.first
            swaps = [swap for swap in plan.swaps if swap.kernel == kernel]
            rest = re.compile(r"[ \t;]*(//.*)?(?=\n)|").match(first.file.text, first.end)
            after = rest.end() if rest else first.end
            yield Edit(first.file, after, after, _launcher(name, signature, swaps, program.definitions))
            yield from _launches(program, signature, name)


CUBE = Pass("cube", "A matrix product or attention is handed to our cube template.", _hand_over)
