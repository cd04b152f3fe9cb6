"""`python -m benchmarks [NAME]...` prints each figure beside its target."""

import os
import platform
import sys

from benchmarks import box, cuda, emulator, families, gemv, headline, kb, review, roofline
from benchmarks.batch import kills, pace, size
from npuemu.compiler import find_compiler
from portio.process import cpu_count

_MODULES = (headline, families, emulator, review, cuda, gemv, roofline, box, kb, kills, pace, size)
SUITES = {suite.__name__.partition(".")[2]: suite.measure for suite in _MODULES}

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each command would compile our source anew, as no installed one does.
print(f"{platform.machine()}, {cpu_count()} cores, {find_compiler(os.environ.get('PORT_CXX'))}")
for name in sys.argv[1:] or SUITES:
    for what, figure, target in SUITES[name]():
        print(f"{what:<64}{figure:>16}   target: {target}", flush=True)
