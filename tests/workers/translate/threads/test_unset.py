"""A variable that only one lane sets before a shuffle."""

from kb.platform import find_platform
from tests.workers.translate.test_frame import program_of
from workers.translate.passes.threads.unset import RETURNS, UNSET
from workers.translate.step import Plan
from workers.translate.translating import translate


def test_what_a_shuffle_takes_has_a_first_value_and_nothing_else_changes():
    text = """#define SHARED __shared__
#define FIRST(x) __shfl_sync(~0u, x, 0)
template <class T> __device__ T first(T x) { return FIRST(x); }
__global__ void k(int* out, int given) {
    __shared__ int common; SHARED int tile[4];
    int other, base@, set = 1, pair[2]@;
    float2 both@;
    float wrapped@;
    out[0] = __shfl_sync(~0u, base, set) + group.shfl(both.x, given) + first<float>(wrapped) + FIRST(pair[1]);
    out[1] = FIRST(common) + FIRST(tile[0]) + FIRST(base) + abs(other);
}
"""
    done = translate(program_of(text.replace("@", "")), Plan(find_platform("a5")), [UNSET])
    assert done.program.files["k.cu"].text == text.replace("@", " = {}")


def test_a_function_that_lacks_its_return_gets_one():
    text = """__device__ float put(float* to) { *to = 1; @}
__device__ int given() { return 1; }
__device__ void nothing(int x) {}
struct Flag { __device__ operator bool() { FAIL; } };
int main() {}
"""
    done = translate(program_of(text.replace("@", "")), Plan(find_platform("a5")), [RETURNS])
    assert done.program.files["k.cu"].text == text.replace("@", "return {}; ")
