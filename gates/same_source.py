"""BUILD: what the emulator judges is what a card would build, so the source may not know of the emulator."""

import re

from gates.gate import Judgement
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Rule, Verdict
from kernelsrc.syntax import COMMENT, LITERAL
from kernelsrc.tree import is_cpp
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task
from portio.errors import InputError
from portio.text import read_text

_NAME = re.compile(r"\w*npuemu\w*", re.IGNORECASE)
_TOKEN = re.compile(rf"(?P<comment>{COMMENT})|(?P<literal>{LITERAL})|\w+", re.DOTALL)
# A string is only a message, unless it is the name of one of our headers, variables or symbols.
_NAMING_STRING = re.compile(r'"(npuemu/[\w/.]+|NPUEMU_\w+|npuemu_\w+|libnpuemu\.so)"')


class SameSourceGate:
    rule = Rule.BUILD
    requirement = "the source has no branch or call for the emulator"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        """Clean source gets no verdict, since only a build can pass this rule."""
        shipped = (file for file in bundle.files if is_cpp(file) and file not in bundle.manifest.tests)
        findings = tuple(finding for file in shipped if (finding := self._first_use(bundle, file)))
        return Verdict(findings=findings) if findings else None

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        return Judgement(verdict=Verdict(evidence=observation.verdict.evidence))

    def _first_use(self, bundle: Bundle, file: str) -> Finding | None:
        try:
            source = read_text(bundle.root / file)
        except InputError:
            return None  # The parser reports it.
        for token in _TOKEN.finditer(source if b"npuemu" in source.encode(errors="replace").lower() else ""):
            if _NAMING_STRING.fullmatch(token[0]) if token["literal"] else _NAME.fullmatch(token[0]):
                message = f"{token[0]} belongs to the emulator, so a card would not run what was judged. Remove it"
                return Finding(
                    rule=self.rule, file=file, line=source.count("\n", 0, token.start()) + 1, message=message
                )
        return None
