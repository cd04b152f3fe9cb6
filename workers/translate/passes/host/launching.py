"""Writes each launch in A5's form, as a loop over parts unless its configuration is plainly allowed."""

import re
import textwrap
from math import prod

from kb.platform import Simt
from workers.translate.passes.host.scopes import call_opener, macro_parameters, names_of, next_sign, skip_space
from workers.translate.passes.host.sites import Launch, launches_of, simt_of
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan, Remark

# Earlier passes write these among a launch's arguments. The second is followed by a slice's static bytes.
PART, SLICES = "A5_PORT_PART", "A5_PORT_SLICES_"

_WIDTH = 120
_MOST_THREADS, _DEEPEST_BLOCK = 1024, 64
_CHANGES = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\bnew\b")
_PURE = re.compile(
    r"\w+_cast|sizeof|decltype|forward|move|size|sizes|numel|stride|dim|data|get|\w*data_ptr|packed_accessor\d*|min|max"
    r"|OnDevice|Reachable|dim3|make_\w+[234]|__float2\w+|sqrtf?|float|int|unsigned|long|bool|half|size_t|u?int\d+_t"
)


def _has_effects(program: Program, code: str) -> bool:
    code = program.branches.expand(code)
    called = re.findall(r"(\w+)\s*(?:<[^()]*>)?\s*\(", code)
    return bool(_CHANGES.search(code)) or not all(map(_PURE.fullmatch, called))


def _is_given_effects(program: Program, macro: str, seen: frozenset[str] = frozenset()) -> bool:
    """Whether any use of the macro has arguments that must not be evaluated twice."""
    names = names_of(program)
    for file, at in names.of(macro):
        outer, opener = names.macro_at(file, at), call_opener(file, at + len(macro))
        if opener and _has_effects(program, file.code[opener + 1 : file.closer(opener)]):
            return True
        if outer and outer.name not in seen and _is_given_effects(program, outer.name, seen | {outer.name}):
            return True
    return False


def _is_evaluated_first(program: Program, launch: Launch, code: str) -> bool:
    macro = names_of(program).macro_at(launch.file, launch.start)
    if macro and set(macro_parameters(macro)) & set(WORD.findall(code)) and _is_given_effects(program, macro.name):
        return True
    return _has_effects(program, code) and not code.startswith(("{", "["))


def _is_plain(program: Program, launch: Launch, simt: Simt) -> bool:
    grid, block, shared = launch.shape(program, 0), launch.shape(program, 1), launch.shared_bytes(program)
    if not grid or not block or shared is None or "A5_PORT_" in launch.file.code[launch.opener : launch.end]:
        return False
    is_block_valid = 0 < prod(block) <= _MOST_THREADS and block[2] <= _DEEPEST_BLOCK
    return 0 < prod(grid) <= simt.most_blocks and is_block_valid and shared <= simt.shared_bytes


def _plain(launch: Launch) -> Edit:
    items = launch.configuration
    if len(items) < 4:
        return Edit(launch.file, items[-1][1], items[-1][1], ", 0" * (len(items) < 3) + ", A5Port::OnStream(nullptr)")
    return Edit(launch.file, *items[3], f"A5Port::OnStream({launch.file.text[slice(*items[3])]})")


def _is_statement(program: Program, launch: Launch) -> bool:
    node = names_of(program).enclosing(launch.file, launch.chevrons[0], "expression_statement")
    return bool(node and node.start_byte == launch.start and next_sign(launch.file, launch.end) == ";")


def _filled(head: str, rest: str, indent: str) -> str:
    """`rest` follows an opening parenthesis, on a line of its own if it is long."""
    lines = [line.removesuffix("\\").strip() for line in rest.strip(" ").split("\n")]
    if len(lines) == 1 and len(indent + head + rest) < _WIDTH:
        return head + rest
    if not re.search(r'//|/\*|#|"', rest):
        lines = textwrap.wrap(" ".join(lines), _WIDTH - len(indent) - 5, break_long_words=False, break_on_hyphens=False)
    return head + "".join(f"\n{indent}    {line}" for line in lines if line)


def _in_parts(program: Program, launch: Launch, each: str) -> Edit:
    file, names = launch.file, names_of(program)
    arguments, early = file.text[launch.opener + 1 : launch.end], {}
    for number, (start, end) in reversed(list(enumerate(launch.arguments, 1))):
        if _is_evaluated_first(program, launch, code := file.code[start:end]):
            dots = "..." * (code.endswith("...") or code == "__VA_ARGS__")
            name = names.fresh(f"argument{number}", f"argument{number}_")
            early[f"auto{dots} {name}"] = file.text[start:end]
            arguments = arguments[: start - launch.opener - 1] + name + dots + arguments[end - launch.opener - 1 :]
    configuration = file.text[launch.chevrons[0] + 3 : launch.chevrons[1] - 3].strip(" ")
    kind = "Launches("
    if slices := re.search(rf"{SLICES}(\d+)", arguments):
        kind, arguments = f"SlicedLaunches({slices[1]}, ", arguments.replace(slices[0], f"{each}.slices")
    arguments = arguments.replace(PART, f"{each}.part")
    is_statement = not early and _is_statement(program, launch)
    outer = file.indent(launch.start)
    indent = outer + "    " * (not is_statement)
    callee = file.text[launch.start : launch.chevrons[0]].rstrip(" \\\n")
    head = f"{callee}<<<{each}.blocks, {each}.threads, {each}.sharedBytes, {each}.stream>>>("
    loop = _filled(f"for (const auto& {each} : A5Port::{kind}", configuration + ")) {", indent)
    loop += f"\n{indent}    {_filled(head, arguments, indent + '    ')};\n{indent}}}"
    if is_statement:
        return Edit(file, launch.start, skip_space(file, launch.end) + 1, loop)
    parameters = f"({', '.join(reversed(early))})" if early else ""
    called = f"[&]{parameters} {{\n{indent}{loop}\n{outer}}}({', '.join(reversed(early.values()))})"
    return Edit(file, launch.start, launch.end, called)


def write_launches(program: Program, plan: Plan) -> Answers:
    names, simt = names_of(program), simt_of(plan)
    each, done = names.fresh("launch", "piece"), dict[str, int]()
    for launch in launches_of(program).all:
        file, function = launch.file, program.function_at(launch.file, launch.start)
        if function and function.space in ("kernel", "device") and not names.macro_at(file, launch.start):
            yield Remark(
                file, launch.start, "A5 cannot launch a kernel from device code. Launch it from the host.", stops=True
            )
        elif not launch.name or not launch.configuration or launch.start < done.get(file.name, 0):
            yield Remark(
                file, launch.start, "This launch cannot be read. Write it as kernel<<<grid, block>>>(...).", stops=True
            )
        else:
            yield _plain(launch) if _is_plain(program, launch, simt) else _in_parts(program, launch, each)
            done[file.name] = launch.end
