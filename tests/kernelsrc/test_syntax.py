import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelsrc.syntax import COMMENT, LITERAL, blank_dialect, line_of, name_of, parse, walk

KERNEL = """\
template <typename T>
__aicore__ inline void Step(__gm__ T* x, Queue<T>& queue, Pad pad = {0, 0}) {
    if ASCEND_IS_AIV {
        auto tile = queue.template DeQue<T>();
        __VEC_SCOPE__ { Scale((__ubuf__ T*)tile.Address()); }
    }
}
extern "C" __global__ __mix__(1,
                              2) void kernel(__gm__ half* x) { Step(x); }
static void Launch(half* x, void* stream) { kernel<<<8, nullptr, stream>>>(x); }
int entry() { return 1'000; }
"""

PIECES = [
    *("__aicore__", "__gm__", "__mix__(1,\n2)", "__launch_bounds__((核))", "if ASCEND_IS_AIC", ".template", "x__gm__"),
    *("__mix__(", ")", '"', "'", "/*", "*/", "//", "\\", "\n", " ", "1'0", 'R"(', "名", "{"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25))
def test_blanking_keeps_positions(pieces):
    source = "".join(pieces).encode()
    plain, qualifiers = blank_dialect(source)
    assert [len(line) for line in plain.split(b"\n")] == [len(line) for line in source.split(b"\n")]
    for offset, word in qualifiers:
        assert source.startswith(word.encode(), offset)
        assert plain[offset : offset + len(word.encode())].isspace()


def test_only_whole_qualifiers_in_code_are_blanked():
    source = b'my__gm__ x = "__gm__"; // __aicore__\n'
    assert blank_dialect(source) == (source, ())


def test_a_kernel_parses_with_its_lines():
    syntax = parse(KERNEL)
    calls = [node.child_by_field_name("function") for node in walk(syntax.root) if node.type == "call_expression"]
    assert syntax.first_error() is None
    assert [(name_of(call), line_of(call)) for call in calls][-2:] == [("Step", 9), ("kernel", 10)]


@pytest.mark.parametrize("unclosed", ['"a \\" b \\" c', "/* a /* b /* c", 'R"x(a R"x(b R"x(c'])
def test_what_is_not_closed_is_one_token_so_that_it_is_scanned_once(unclosed):
    assert re.match(f"{COMMENT}|{LITERAL}", unclosed, re.DOTALL)[0] == unclosed
