"""Gives a value where nvcc does without one. To other compilers that is undefined, and they drop the code around it.

A variable that a shuffle takes is often set only in the lane that is read, and a function may lack its `return`.
"""

import re

from workers.translate.passes.host.scopes import call_opener, names_of
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Pass, Plan

_SHUFFLE = re.compile(r"(__)?shfl(_up|_down|_xor)?(_sync)?")
_NUMBERS = r"bool|char|short|int|long|unsigned|float|double|size_t|u?int\d+_t|cudaError_t"
_VARIABLE = re.compile(r"(\w+)(\[.*\])?(?:\.\w+)*")


def _shuffling(program: Program) -> set[str]:
    """The shuffles, and the functions and macros that come to one."""
    found = set(filter(_SHUFFLE.fullmatch, names_of(program).sites))
    if not found:
        return found
    owners = [each for each in program.functions if each.space not in ("host", "kernel")]
    bodies = [(each.name, set(WORD.findall(each.file.code, each.start, each.end))) for each in owners]
    bodies += [(each.name, set(WORD.findall(each.file.code, each.start, each.end))) for each in program.macros]
    while new := {name for name, words in bodies if name not in found and words & found}:
        found |= new
    return found


def _set(program: Program, _: Plan) -> Answers:
    names = names_of(program)
    elsewhere = {"__shared__", "extern", "static"}
    elsewhere |= {each.name for each in program.macros if "__shared__" in each.file.code[each.start : each.end]}
    for name in sorted(_shuffling(program)):
        for file, at in names.of(name):
            if not (opener := call_opener(file, at + len(name))):
                continue
            for start, end in file.split(opener + 1, file.closer(opener)):
                word = _VARIABLE.fullmatch(file.code, start, end)
                local = word and names.local(word[1], file, start)
                if not word or not local or local.declaration.type != "declaration":
                    continue
                # A whole array is passed by its address, and an element or a member by its value.
                is_unset = local.declarator.type == ("array_declarator" if word[2] else "identifier")
                if is_unset and elsewhere.isdisjoint(_words_before(file.code, local.name.start_byte)):
                    yield Edit(file, local.declarator.end_byte, local.declarator.end_byte, " = {}")


def _words_before(code: str, at: int) -> list[str]:
    """In its statement. A declaration's node may start after CUDA's qualifiers."""
    return WORD.findall(code, max(code.rfind(sign, 0, at) for sign in ";{}") + 1, at)


def _return(program: Program, _: Plan) -> Answers:
    for each in program.functions:
        file, body = each.file, each.body
        if not body or each.name == "main" or "return" in WORD.findall(file.code, *body.byte_range):
            continue
        head, closer = file.code[each.start : each.parameters.start_byte], body.end_byte - 1
        if re.search(rf"\b({_NUMBERS})\s+{re.escape(each.name)}\s*$", head) and file.code[closer] == "}":
            is_alone = not file.code[file.line_start(closer) : closer].strip()
            yield Edit(file, closer, closer, f"    return {{}};\n{file.indent(closer)}" if is_alone else "return {}; ")


RETURNS = Pass("returns", "A function that returns a number has a `return`.", _return)
UNSET = Pass("unset", "A variable that a shuffle takes has a value in every lane.", _set)
