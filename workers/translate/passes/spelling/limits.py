"""Says what device code uses that A5 has no form of."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from kb.catalogue import api_names
from kernelsrc.syntax import name_of, text, walk
from workers.translate.passes.spelling import doubles, names, narrowing, tables
from workers.translate.passes.spelling.libraries import CUDA_STANDARD, STANDARD, Libraries
from workers.translate.passes.spelling.renaming import stop
from workers.translate.passes.spelling.survey import Side, Survey, Word, survey_of
from workers.translate.program import WORD, Function, Program
from workers.translate.step import Answers, Edit, Plan, Remark

_SPANS_BLOCKS = "spans blocks, and A5's groups end at one block"
_REASONS = {
    r"double[1-4]?|make_double[1-4]|DBL_M(AX|IN)|__\w*double\w*|__d(add|sub|mul|div|rcp|sqrt)_r\w|__fma_r\w": (
        doubles.REASON
    ),
    r"asm|__asm|__asm__": "is inline PTX, which only an NVIDIA card runs; write it in C++",
    r"(tex|surf)([123]D|Cubemap)\w*|cuda(Texture|Surface)Object_t": "needs texture hardware, which A5 lacks",
    r"wmma|nvcuda": "is WMMA, which needs a redesign for the cube",
    r"__pipeline_\w+|__mbarrier_\w+": "is an asynchronous copy or its barrier, which needs a redesign for the MTE",
    r"malloc|calloc|free|alloca|new|delete": "takes or frees memory on the device, which A5 cannot do",
    r"virtual|dynamic_cast|typeid": "needs types at run time, which A5's device code lacks",
    r"cu(rand|blas|fft)\w*|cu(Float|Double)?Complex|cuC(real|imag|add|sub|mul|div|abs|onj|fma)f?|make_cu\w*Complex": (
        "is from a CUDA library, which A5 lacks"
    ),
    r"s?rand|str(n?(len|cmp|cpy|cat)|chr)|mem(cmp|move)|exit|abort|(f|sn?)printf|puts": (
        "is from the C library, which A5's device code lacks"
    ),
    r"(grid|cluster)_group|this_(grid|cluster)": _SPANS_BLOCKS,
    r"cuda[A-Z]\w+": "is CUDA's runtime on the device, which A5 lacks",
    r"__\w+|CUDART_\w+|nanf?|r?normf?|any|all|ballot|syncthreads_\w+|\w+4_(16|32)a": "has no A5 form",
}
_REASON = re.compile("|".join(f"(?P<_{index}>{pattern})" for index, pattern in enumerate(_REASONS)))
_MUST_BE_CALLED = re.compile(
    r"(tex|surf)\w+|malloc|calloc|free|alloca|nanf?|r?normf?|cuda[A-Z]\w+(?<!_t)|any|all|ballot|rand|exit|abort"
)
_COMPILERS = re.compile(
    r"__(global|device|host|shared|constant|managed|restrict|forceinline|noinline|inline|launch_bounds|maxnreg|align"
    r"|grid_constant|attribute|aicore|ubuf|gm|typeof|alignof|func|extension|unused|packed|aligned|always_inline)(__)?"
    r"|__[A-Z][A-Z_\d]*__|__cplusplus|__builtin_(expect|unreachable|inff|huge_valf|nanf|assume_aligned|offsetof)|__x"
    r"|CUDART_VERSION|_+"
)
_MEMBERS = {
    "cooperative_groups": tables.words("match_any match_all"),
    "cub": tables.words(
        "HeadSegmentedSum TailSegmentedSum HeadSegmentedReduce TailSegmentedReduce InclusiveScan ExclusiveScan Scan"
    ),
}
_GROUP_REASONS = {
    r"(this_)?(multi_)?(grid|cluster)(_group)?": _SPANS_BLOCKS,
    r"memcpy_async|wait|wait_prior|\w*pipeline\w*|barrier": "is an asynchronous copy or its barrier, which needs a "
    "redesign for the MTE",
}
_PLAIN_FORMAT = re.compile(r"%%|%l{0,2}[diux]|%[fFsp]")


@cache
def _vendors() -> frozenset[str]:
    """But for two that take no pointer to const."""
    simt = frozenset(name for name, row in api_names().items() if row.family == "simt")
    return simt - {"normf", "rnormf"} | {"__trap"}


class _Limits:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.program, self.libraries = survey, survey.program, Libraries(survey)
        self.doubles = doubles.type_names(survey)
        self.double_members = {name for name in survey.kinds.members if doubles.is_member(survey, name, self.doubles)}
        self.members = {
            name for library, each in _MEMBERS.items() if any(self.program.find(rf"\b{library}\b")) for name in each
        }

    def is_wanted(self, name: str, before: str) -> bool:
        is_double = name in self.doubles or name in self.double_members
        return before in ":." or is_double or name in ("printf", "tiled_partition") or _is_suspect(name)

    def of_word(self, word: Word) -> Iterator[Remark]:
        name, is_device = word.name, word.side & Side.DEVICE
        if is_device and name in self.double_members and doubles.reads_member(self.survey, word, self.doubles):
            yield stop(word, f"the member `{name}` {doubles.REASON}")
        elif word.is_member:
            if is_device and name in self.members and word.brackets and name not in self.survey.functions:
                yield stop(word, f"`{name}` has no A5 form")
        elif library := self.libraries.of(word):
            yield from self._of_library(word, library)
        elif is_device and name in self.doubles:
            yield from [stop(word, f"`{name}` {doubles.REASON}")] * (not doubles.is_only_asked_about(word))
        elif is_device and name == "printf":
            yield from _format(word)
        elif not word.scope and (is_device or self._is_declaration(word)) and (reason := self._reason(word)):
            yield stop(word, f"`{name}` {reason}")
        size = re.compile(r"\s*<\s*(\w+)").match(word.file.code, word.end) if name == "tiled_partition" else None
        if size and (count := self.program.branches.expand(size[1]).strip()).isdigit() and int(count) > 32:
            yield stop(word, f"this tile has {count} threads, and A5's have 32 at most")

    def _is_declaration(self, word: Word) -> bool:
        """Whether it is one of CUDA's own types or intrinsics, which the host's side of a port lacks too."""
        is_idle = not word.side and word.file.in_directive(word.start)
        return not is_idle and bool(
            re.fullmatch(
                r"__(nv_\w+|half\w+|h(add|sub|mul|div|fma|neg|abs|max|min|eq|ne|[lg][te]|is\w+)2?|\w*2(half|bfloat16)\w*)",
                word.name,
            )
        )

    def _reason(self, word: Word) -> str | None:
        name = word.name
        found = _REASON.fullmatch(name)
        if not found or not found.lastgroup or (_MUST_BE_CALLED.fullmatch(name) and not word.brackets):
            return None
        if word.side & Side.HOST and name in tables.ON_HOST:
            return None
        if name in _vendors() or name in names.KNOWN:
            is_double = "double" in name
            is_on_host = word.side == Side.HOST and name not in tables.TYPES and "_as_" not in name
            return doubles.REASON if is_double else "is called on the host, where A5 lacks it" if is_on_host else None
        is_deleted = name == "delete" and word.file.code[: word.start].rstrip().endswith("=")
        is_placed = name == "new" and word.brackets
        if is_deleted or is_placed or self.survey.is_own(word) or self._is_parameter(word):
            return None
        return list(_REASONS.values())[int(found.lastgroup[1:])]

    def _is_parameter(self, word: Word) -> bool:
        """Or a variable, in a macro, where there is no syntax tree to ask."""
        macro = next((each for each in word.file.directives if each.start <= word.start <= each.end), None)
        pattern = rf"(define\s+\w+\([^)]*|\b(?!return)\w+[ \t*&]+)\b{word.name}\b(?!\s*\()"
        return bool(macro and re.compile(pattern).search(word.file.code, macro.start, macro.end))

    def _of_library(self, word: Word, library: str) -> Iterator[Remark]:
        is_outside = not word.side and library not in (STANDARD, CUDA_STANDARD, "thrust")
        line = word.file.code[word.file.line_start(word.start) : word.start]
        is_used = word.side & Side.DEVICE or (is_outside and not re.search(r"\bnamespace\b|^\s*#", line))
        is_known = library.partition("::")[0] in (
            "cooperative_groups",
            "cub",
            "std",
            "cuda",
            "thrust",
            "nvcuda",
            "wmma",
        )
        # What follows a name that has no form is not worth a second remark, and a class's members are its own affair.
        is_inner = "::" in library and library != CUDA_STANDARD
        if is_used and is_known and not is_inner and not self.libraries.has_form(word, library):
            reasons = (reason for pattern, reason in _GROUP_REASONS.items() if re.fullmatch(pattern, word.name))
            other = "is from a library that A5's device code lacks"
            reason = _REASONS["wmma|nvcuda"] if library in ("nvcuda", "wmma") else next(reasons, other)
            yield stop(word, f"`{word.scope}{word.name}` {reason}")
        elif is_used and library == "nvcuda::wmma":
            yield stop(word, f"`{word.scope}{word.name}` {_REASONS['wmma|nvcuda']}")

    def of_launches(self) -> Iterator[Remark]:
        for file, found in self.program.find("<<<"):
            if self.survey.side(file, found.start()) == Side.DEVICE:
                yield Remark(file, found.start(), "a kernel launches another here, which A5 cannot do", stops=True)

    def of_recursion(self) -> Iterator[Remark]:
        for name, (function, *others) in self.survey.functions.items():
            code = function.file.code
            is_plain = not any(each.body for each in others) and not re.search(
                r"\b(template|constexpr)\b", code[function.start : function.parameters.start_byte]
            )
            is_candidate = (
                is_plain and function.space == "device" and function.body and name not in names.KNOWN | _vendors()
            )
            if (
                is_candidate
                and function.body
                and re.search(rf"(?<![\w.>:]){re.escape(name)}\s*\(", text(function.body))
            ):
                for node in walk(function.body) if function.node.child_by_field_name("type") else ():
                    if node.type == "call_expression" and name_of(node.child_by_field_name("function")) == name:
                        message = f"`{name}` calls itself, and A5 has no recursion; write it as a loop"
                        yield Remark(function.file, node.start_byte, message, stops=True)

    def of_pasting(self) -> Iterator[Remark]:
        """A name that a macro pastes together is in no place where it could be changed."""
        program = self.program
        pasting = {each.name for each in program.macros if "##" in each.file.code[each.start : each.end]}
        if not pasting:
            return
        pasting |= program.users(pasting) & self.survey.macro_names
        in_macros = {word for name in program.reach(pasting) for word in (name, *program.uses.get(name, ()))}
        changed = names.KNOWN - names.MAY_STAY
        for file, found in program.find(rf"\b({'|'.join(pasting)})\s*\("):
            if not file.in_directive(found.start()):
                use = file.code[found.start() : file.closer(found.end() - 1) + 1]
                made = set(WORD.findall(program.branches.expand(use))) - set(WORD.findall(use)) - in_macros
                for name in sorted(made & changed):
                    message = f"`{found[1]}` pastes `{name}` together, which has another name on A5; write it out"
                    yield Remark(file, found.start(), message, stops=True)


@lru_cache(maxsize=1 << 14)
def _is_suspect(name: str) -> bool:
    return bool(_REASON.fullmatch(name)) and not _COMPILERS.fullmatch(name) and name not in narrowing.CUDA_DOUBLES


def _format(word: Word) -> Iterator[Remark]:
    written = word.file.text[slice(*word.arguments[0])] if word.arguments else ""
    if found := re.search(r"%[^a-zA-Z]*[a-zA-Z]+", _PLAIN_FORMAT.sub("", written)):
        message = f"A5's printf does not list `{found[0]}`: it has %d, %i, %u, %x, %f, %s and %p, with no width"
        yield Remark(word.file, word.start, message)


@lru_cache(maxsize=1)
def _remarks(program: Program) -> tuple[Remark, ...]:
    limits = _Limits(survey_of(program))
    words = (word for word in limits.survey.words(limits.is_wanted) if word.is_live)
    found = [remark for word in words for remark in limits.of_word(word)]
    found += [
        *limits.of_launches(),
        *doubles.in_templates(limits.survey, limits.doubles),
        *limits.of_recursion(),
        *limits.of_pasting(),
    ]
    return tuple({(each.file, each.file.row(each.at), each.message): each for each in found}.values())


def say_limits(program: Program, _: Plan) -> Answers:
    return _remarks(program)


def leave_out_unused(program: Program, _: Plan) -> Answers:
    """A device function that no kernel reaches must not stop the port, and must not stay to stop its build."""
    survey = survey_of(program)
    stopped = {program.function_at(each.file, each.at) for each in _remarks(program) if each.stops}
    idle = {each for each in stopped if each and each.name not in survey.on_device}
    callers = program.users(each.name for each in idle) - survey.on_device
    # One overload may be of no use beside others that are: atomicAdd for double is the usual one.
    idle |= {each for each in stopped if each and _is_spare_overload(survey, each)}
    for function in program.functions:
        file, start = function.file, function.start
        if (function not in idle and function.name not in callers) or file.in_directive(start):
            continue
        qualifier = re.compile(r"\b__device__[ \t]*").search(file.code, start, function.parameters.start_byte)
        if function.space == "device":
            is_alone = not file.code[function.end : file.line_end(function.end)].strip()
            yield Edit(file, start, file.line_end(function.end) if is_alone else function.end, "")
            yield Remark(file, start, f"`{function.name}` has no A5 form and no kernel uses it, so it is left out")
        elif function.space == "both" and qualifier:
            yield Edit(file, *qualifier.span(), "")


def _is_spare_overload(survey: Survey, function: Function) -> bool:
    """If a kernel did call it, the double that it passes would be reported there."""
    has_others = function.name in names.KNOWN or sum(bool(each.body) for each in survey.functions[function.name]) > 1
    return has_others and function.space == "device" and bool(re.search(r"\bdouble\s*\*", text(function.parameters)))
