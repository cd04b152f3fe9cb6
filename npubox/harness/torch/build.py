"""Builds one binding: the sources that it reaches, their launchers, and the program that calls it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from kernelsrc.bundle import Bundle, Layout
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.syntax import text, walk
from kernelsrc.unit import Unit
from npubox.harness.compilation import Compilation, compilation_of
from npubox.harness.harness import FOLDER, PROGRAM, render
from npubox.harness.torch.calls import Functions, is_kernel
from npubox.harness.torch.cmake import BuildOptions
from npubox.harness.torch.entries import Binding, is_own
from npubox.harness.torch.launchers import Launcher, find_launchers
from npubox.harness.torch.signature import declared_parameters, name_and_type
from npuemu.build import Builder, BuildFailed, Source
from npuemu.driver import TORCH_HEADER
from portio.atomic import write_atomically
from portio.errors import InputError
from portio.text import read_text

_INCLUDES_TORCH = re.compile(r'#\s*include\s*["<](ATen|c10|torch|torch_npu|pybind11)/')
_WITH_TORCH = ("-include", TORCH_HEADER)
# A source's other operators are dropped, and need not link. Their line tables then start at 0, so the code must not.
_LINKING = ("-Wl,--gc-sections", "-Wl,-Ttext-segment=0x10000000")


class KernelSource(BaseModel, frozen=True):
    """Kept beside the unit that is made of it. `has_stubs` means that it is launched through `aclrtlaunch_NAME`."""

    compilation: Compilation
    has_stubs: bool


@dataclass(frozen=True)
class Naming:
    """C++ that names the binding from within the namespaces `spaces`, after the source `file`."""

    file: str
    spaces: tuple[str, ...]
    code: str
    using: str = ""
    overload: str | None = None


def call_of(binding: Binding, functions: Functions, root: Path, layout: Layout) -> Naming:
    function, lambda_ = binding.callee.function, binding.callee.lambda_
    unit, spaces = function.unit, function.path[:-1]
    if lambda_ is None:
        while spaces and spaces[-1] in unit.members:
            spaces = spaces[:-1]
        name = "::".join(function.path[len(spaces) :]) + binding.callee.arguments
        twins = [each for each in unit.functions if each.name == function.name]
        types = ", ".join(name_and_type(node)[1] for node in declared_parameters(function.node))
        return Naming(unit.file, spaces, f"&{name}", overload=types if len(twins) > 1 and "<" not in name else None)

    # A file that registers many operators may not build for this target, so the lambda goes where its callee is.
    callees = [each for each in functions.called_by(lambda_.child_by_field_name("body"), unit) if not is_kernel(each)]
    files = {each.unit.file for each in callees}
    places = {node.start_point[0]: unit.place(node) for node in walk(lambda_)}
    lines = (
        f'#line {place.line} "{root / place.file}"\n{line}' if (place := places.get(row)) else line
        for row, line in enumerate(text(lambda_).split("\n"), lambda_.start_point[0])
    )
    inside = [node for body in function.node.children_by_field_name("body") for node in body.named_children]
    is_moved = len(files) == 1 and not is_own(unit.file, layout.folder) and unit.file not in files
    around = [node for node in unit.statements if is_moved and unit.place(node).file == unit.file]
    using = " ".join(
        text(node) for node in (*around, *inside) if node.type in ("using_declaration", "alias_declaration")
    )
    return Naming(files.pop() if is_moved else unit.file, spaces, "\n".join(lines), using)


class Project:
    def __init__(self, bundle: Bundle, builder: Builder, functions: Functions, units: Sequence[Unit]) -> None:
        self._bundle, self._builder, self._functions, self._units = bundle, builder, functions, units
        self._options = BuildOptions(bundle)
        self._launchers = find_launchers(functions)

    def build(self, binding: Binding) -> Path:
        layout, folder = self._bundle.layout, self._builder.folder
        if odd := next((name for name in (*self._bundle.files, str(folder)) if re.search(r'["\\\n]', name)), None):
            gap = NotChecked(check="build", reason=f"C++ cannot include a path with a quote or a backslash: {odd}")
            raise BuildFailed(Verdict(not_checked=(gap,)), "")
        for launcher in reversed(self._launchers):
            write_atomically(folder / f"{launcher.name}.h", render("torch/launcher.h.j2", launcher=launcher))
        # It declares what <<<>>> needs, and here that is nothing.
        write_atomically(folder / "aclrtlaunch_triple_chevrons_func.h", "")
        call = call_of(binding, self._functions, self._builder.tree.root, layout)
        reached = (each.unit.file for each in binding.reached)
        files = list(dict.fromkeys([call.file, *reached]))
        main = Source(FOLDER / "torch/main.cpp", is_kernel=False, options=_WITH_TORCH)
        *compiled, program = self._builder.compile([*(self._source(file, call) for file in files), main])
        objects = dict(zip(files, compiled, strict=True))
        try:
            return self._link(objects, program)
        except BuildFailed as failure:
            # A variable, or a function that could not be parsed, may be in any of the operator's other sources.
            rest = [
                file for file in (*layout.kernels, *layout.host) if is_own(file, layout.folder) and file not in files
            ]
            if "undefined" not in failure.output or not rest:
                raise
        objects |= zip(rest, self._builder.compile(self._source(file, call) for file in rest), strict=True)
        return self._link(objects, program)

    def _source(self, file: str, call: Naming) -> Source:
        layout, builder = self._bundle.layout, self._builder
        has_kernels, is_entry = file in layout.kernels, file == call.file
        launchers: list[Launcher] = [
            each for each in self._launchers if each.is_called and each.kernel.unit.file == file
        ]
        path = builder.folder / f"unit{(*layout.kernels, *layout.host, file).index(file)}.cpp"
        values = {"is_kernel": has_kernels, "launchers": launchers, "entry": call if is_entry else None}
        write_atomically(path, render("torch/unit.cpp.j2", source=builder.tree.root / file, harness=FOLDER, **values))
        is_asc = has_kernels or self._options.is_asc(file)
        own = Source(builder.tree.root / file, is_asc, (*self._options.of(file), *builder.options_for(layout)))
        described = KernelSource(compilation=compilation_of(own, builder), has_stubs=bool(launchers))
        write_atomically(path.with_suffix(".json"), described.model_dump_json())
        options = (
            *(_WITH_TORCH if is_entry or self._uses_torch(file) else ()),
            *own.options,
            f"-I{builder.folder}",
            "-Dmain=port_unused_main",
        )
        return Source(path, is_asc, options)

    def _uses_torch(self, file: str) -> bool:
        included = {name for unit in self._units if unit.file == file for _, name in unit.includes}
        with suppress(InputError):
            return any(_INCLUDES_TORCH.search(read_text(self._bundle.root / name)) for name in (file, *included))
        return False

    def _link(self, objects: dict[str, Path], program: Path) -> Path:
        """A card's kernels are built apart, so two sources may each have their own class of one name."""
        kernels = [file for file in objects if file in self._bundle.layout.kernels]
        apart = {
            file: self._builder.link([objects[file]], f"libkernels{number}.so", ("-shared", "-Wl,-Bsymbolic"))
            for number, file in enumerate(kernels[1:])
        }
        return self._builder.link([program, *(objects | apart).values()], PROGRAM, _LINKING)
