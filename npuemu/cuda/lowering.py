"""Turns preprocessed CUDA into C++ that calls the oracle's runtime. Every line stays where it was."""

import re

from npuemu.cuda.declarations import ATTRIBUTES, Declaration, Lines, declarator, declared_names, function_name
from npuemu.cuda.lockstep import keep_in_step
from npuemu.tokens import Source

_DEVICE = {"__global__", "__device__"}
_VARIABLES = {"__device__", "__constant__", "__managed__"}
_DROPPED = {*_DEVICE, *_VARIABLES, "__host__", "__grid_constant__", "__restrict__", "__restrict"}
_LEFT_OVER = re.compile(r"\b__(?:host|device)__\b|^[ \t]*#[ \t]*pragma[ \t]+(?:no)?unroll\b.*", re.MULTILINE)
_GCC_FUSES = '__attribute__((optimize("fp-contract=fast", "no-strict-aliasing", "wrapv")))'
_CLANG_FUSES = '_Pragma("clang fp contract(fast)")'


class Lowering:
    """`fuses` names the compiler, `gcc` or `clang`, if device code is to have its multiply-adds fused."""

    def __init__(self, source: Source, found: list[Declaration], fuses: str | None) -> None:
        self.source, self.found, self.fuses = source, found, fuses
        self.words, self.edited, self.lines = source.words, source.edited, Lines(source)

    def apply(self) -> None:
        functions = [each for each in self.found if each.body is not None]
        on_device = [each for each in functions if _DEVICE & set(self._words(each.tokens))]
        self._drop_keywords()
        keep_in_step(self.source, self.found, on_device, self.lines)
        self._place_shared({at for each in functions for at in each.tokens})
        for function in on_device:
            self._refuse_assembly(function)
            self._fuse(function)
        for each in self.found:
            if each.parameters is None:
                self._register_symbols(each)
            else:
                self._wrap_kernel(each, each.parameters)
        for at in range(1, len(self.words)):
            if self.words[at - 1] != "operator" and (self.words[at] == "<<<" or self.words[at : at + 3] == ["<"] * 3):
                self._launch(at)
        if any("printf" in self._words(each.tokens) for each in on_device):
            self.edited[-1] += " static const bool cuda_oracle_prints = ::cuda_oracle::note_printing();"

    def _words(self, tokens: range) -> list[str]:
        return self.words[tokens.start : tokens.stop]

    def _text(self, tokens: range) -> str:
        kept = self.edited[tokens.start : tokens.stop]
        text = self.source.take(tokens.start, tokens.stop - 1) if tokens else ""
        self.edited[tokens.start : tokens.stop] = kept
        return text

    def _drop_keywords(self) -> None:
        """`__restrict__` goes too: it would let the host's compiler move a load across a barrier."""
        for at, word in enumerate(self.words):
            if word in _DROPPED or (word == "__noinline__" and self.words[at - 1] not in ("(", ",")):
                self.edited[at] = ""
            elif word == "__forceinline__":
                near = self.words[max(at - 4, 0) : at + 5]
                self.edited[at] = "" if {"inline", "__inline__", "__inline"} & set(near) else "inline"

    def _fuse(self, function: Declaration) -> None:
        assert function.body is not None
        marks = [at for at in range(function.tokens.start, function.body) if self.words[at] in _DEVICE]
        if marks and self.fuses == "clang":
            self.edited[function.body] += _CLANG_FUSES
        elif marks and self.fuses:
            self.edited[marks[0]] = _GCC_FUSES

    def _refuse_assembly(self, function: Declaration) -> None:
        for at in function.tokens:
            if self.words[at] in ("asm", "__asm__", "__asm"):
                opener = self.source.find(at, "(")
                is_empty = self.source.word(opener + 1) == '""' and self.source.word(opener + 2) in (":", "::", ")")
                self.source.take(at, self.source.closer(opener))
                self.edited[at] = "(void)0" if is_empty else '::cuda_oracle::not_modelled("inline PTX")'

    def _place_shared(self, in_functions: set[int]) -> None:
        """The declaration becomes a typedef, and the name a reference to memory that has guard pages around it."""
        declared = set()
        for at in (at for at, word in enumerate(self.words) if word == "__shared__"):
            first = at
            while first and self.words[first - 1] not in (";", "{", "}", ":", ")"):
                first -= 1
            if self.source.word(first - 1) == ")":
                while first and self.words[first - 1] not in (";", "{", "}"):
                    first -= 1
            end = at
            while end < len(self.words) - 1 and self.words[end] != ";":
                end = (self.source.closer(end) if self.words[end] == "{" else end) + 1
            end = min(end, len(self.words) - 1)
            is_dynamic = "extern" in self.words[first:end]
            for each in range(first, end):
                if self.words[each] in ("extern", "static", "__shared__"):
                    self.edited[each] = ""
                elif self.words[each] in ATTRIBUTES and "{" not in self.words[first:end]:
                    self.source.take(each, self.source.closer(each + 1))
            self.edited[first] = f"typedef {self.edited[first]}"
            for name in declared_names(self.source, range(first, end)):
                self.edited[name] = kind = f"cuda_oracle_{name}"
                if at not in in_functions:
                    if self.words[name] in declared and is_dynamic:
                        continue
                    declared.add(self.words[name])
                address = "::cuda_oracle::dynamic_shared()"
                if not is_dynamic:
                    address = f"{kind}_place.address"
                    self.edited[end] += (
                        f" static ::cuda_oracle::Shared {kind}_place(sizeof({kind}), {int(at not in in_functions)});"
                    )
                    self.edited[end] += f" {kind}_place.use();" * (at in in_functions)
                self.edited[end] += f" static {kind}& {self.words[name]} = *({kind}*){address};"

    def _register_symbols(self, variable: Declaration) -> None:
        last = variable.tokens[-1]
        head = set(self.words[variable.tokens.start : self.source.find(variable.tokens.start, "=", "{", ";")])
        if head & _VARIABLES and not head & {"extern", "template", "constexpr", "__shared__", "typedef", "using"}:
            for at in declared_names(self.source, variable.tokens[:-1]):
                name = self.words[at]
                facts = f'{name}, "{"::".join((*variable.scope, name))}", {int("__managed__" in head)}'
                self.edited[last] += f" static const bool cuda_oracle_{at} = ::cuda_oracle::declare_symbol({facts});"

    def _wrap_kernel(self, function: Declaration, parameters: int) -> None:
        """Calling a kernel only notes its arguments, so C++ itself picks the overload and converts them."""
        most_threads = "1024"
        for mark in range(function.tokens.start, function.body or function.tokens.stop):
            if self.words[mark] in ("__launch_bounds__", "__maxnreg__", "__cluster_dims__"):
                closer = self.source.closer(mark + 1)
                if self.words[mark] == "__launch_bounds__":
                    most_threads = self._text(self.source.split(mark + 2, closer)[0])
                self.source.take(mark, closer)
        if function.body is None or "__global__" not in self.words[function.tokens.start : function.body]:
            return
        declared, passed = [], ""
        for part in self.source.split(parameters + 1, self.source.closer(parameters)):
            if self._words(part) in ([], ["void"]):
                continue
            at, end = declarator(self.source, part)
            name = f"cuda_oracle_{part.start}" if at is None else self.words[at]
            if at is None:
                after = next((each for each in range(part.start, end) if self.words[each] in ("[", ")")), end)
                self.edited[(end if "<" in self._words(part) else after) - 1] += f" {name}"
            declared.append(self._text(range(part.start, end)))
            passed += f", {name}" + "..." * (self.source.word((end if at is None else at) - 1) == ".")
        facts = f'typeid(CudaOracleTag), "{function_name(self.source, parameters)}", ({most_threads})'
        body = f"+[]({', '.join(declared)}) {_GCC_FUSES * (self.fuses == 'gcc')} -> void {self.edited[function.body]}"
        start = f"{{ struct CudaOracleTag {{}}; static const ::cuda_oracle::Kernel cuda_oracle_kernel({facts}, {body}"
        self.edited[function.body] = start
        self.edited[function.tokens[-1]] += f"); ::cuda_oracle::call(cuda_oracle_kernel{passed}); }}"

    def _launch(self, opener: int) -> None:
        first = at = opener + (1 if self.words[opener] == "<<<" else 3)
        while at < len(self.words) and self.words[at : at + 4] != [">", ">", ">", "("]:
            if self.words[at] == ";":
                return
            at = (self.source.closer(at) if self.words[at] in ("(", "{") else at) + 1
        if first < at < len(self.words):
            file, line = self.lines.of(opener)
            shape = self._text(range(first, at))
            self.source.take(opener, at + 2)
            self.edited[self.source.closer(at + 3)] += f', ::cuda_oracle::launch("{file}", {line}, {shape})'


def render(source: Source) -> str:
    return _LEFT_OVER.sub("", source.render()).replace("__forceinline__", "inline")
