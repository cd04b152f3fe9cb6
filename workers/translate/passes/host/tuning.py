"""Ports the calls that tune a kernel or ask about it, none of which needs the kernel itself on A5."""

import re

from workers.translate.file import File, Span
from workers.translate.passes.host.bounds import written_bound
from workers.translate.passes.host.constants import value_of
from workers.translate.passes.host.scopes import call_opener, names_of
from workers.translate.passes.host.shared import SharedMemory
from workers.translate.passes.host.sites import simt_of
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan

_CALLS = re.compile(
    r"\bcuda(?:(?:Func|Device|Thread)Set(?:Cache|SharedMem)Config|DeviceSetLimit|SetDeviceFlags|MemPrefetchAsync|MemAdvise"
    r"|Host(?:Unr|R)egister|StreamAttachMemAsync|(?P<attribute>FuncSetAttribute)"
    r"|(?P<resident>OccupancyMaxActiveBlocksPerMultiprocessor(?:WithFlags)?)|(?P<best>OccupancyMaxPotentialBlockSize))\b"
)


def _may_be_refused(memory: SharedMemory, file: File, kernel: Span, attribute: Span, size: Span) -> bool:
    """A request that is fixed, or whose memory is moved, always holds."""
    words = [each for each in WORD.findall(file.code, *kernel) if each in memory.launches.kernels]
    is_size = "MaxDynamicSharedMemorySize" in file.code[slice(*attribute)]
    is_large = any(memory.asked(each) > memory.limit for each in words or memory.launches.passed)
    return is_size and not is_large and value_of(memory.names, file.code[slice(*size)], file, size[0]) is None


def _bound(program: Program, plan: Plan, file: File, kernel: Span) -> int:
    words = set(WORD.findall(file.code, *kernel))
    bounds = (written_bound(program, each)[1] for each in program.kernels if each.name in words)
    return min([simt_of(plan).default_bound, *filter(None, bounds)])


def _arguments(file: File, start: int, end: int) -> list[Span]:
    """A kernel with template arguments is one, though no parenthesis follows them."""
    items: list[Span] = []
    for item in file.split(start, end):
        last = file.code[slice(*items[-1])] if items else ""
        is_open = (
            bool(re.search(r"\w\s*<(?![<=])", last))
            and last.count("<") > last.count(">")
            and ">" in file.code[item[0] : end]
        )
        items.append((items.pop()[0], item[1]) if is_open else item)
    return items


def port_tuning(program: Program, plan: Plan) -> Answers:
    memory = SharedMemory(program, plan)
    for file, found in program.find(_CALLS):
        opener = call_opener(file, found.end())
        if opener is None or names_of(program).declarations(found[0]) or file.closer(opener) == len(file.text):
            continue
        items = _arguments(file, opener + 1, file.closer(opener))
        texts = [file.text[slice(*each)] for each in items]
        if found["attribute"] and len(items) == 3 and _may_be_refused(memory, file, *items):
            call = f"RequestSharedBytes({texts[2]})"
        elif found["resident"] and len(items) > 3:
            call = f"BlocksPerCore({', '.join([texts[0], *texts[2:]])})"
        elif found["best"] and len(items) > 2:
            call = f"BestBlockSize({', '.join([*texts[:2], str(_bound(program, plan, file, items[2])), *texts[3:]])})"
        elif found["resident"] or found["best"]:
            continue
        else:
            call = "AcceptHint()"
        yield Edit(file, found.start(), file.closer(opener) + 1, f"A5Port::{call}")
