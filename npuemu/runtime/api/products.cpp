// The rules of Mmad's operands.
#include "machine/chip.h"
#include "machine/cube.h"

namespace npuemu {
namespace {

using Kind = ProductMode::Kind;

bool is_fp8(DType type) { return type == DType::E4M3 || type == DType::E5M2; }
bool is_fp4(DType type) { return type == DType::E2M1 || type == DType::E1M2; }

bool can_multiply(DType c, DType a, DType b, Kind kind) {
    if (is_fp8(a) && is_fp8(b)) return c == DType::F32;
    if (kind == Kind::Scaled) return c == DType::F32 && is_fp4(a) && is_fp4(b);
    if (a != b) return false;
    if (a == DType::I8 || a == DType::I4) return c == DType::I32;
    return c == DType::F32 && (a == DType::F16 || a == DType::BF16 || a == DType::F32 || a == DType::HiF8);
}

void require_aligned(const char* parameter, const Operand& operand, uint32_t bytes) {
    if (offset_of(operand.data) % bytes == 0) return;
    fault(Rule::Misaligned, "%s is at %s, which must be a multiple of %u", parameter, describe(operand.data).c_str(),
          bytes);
}

}  // namespace

void issue_product(const Product& product, ProductMode mode) {
    if (!on_cube()) return;
    if (chip().is_a5() && mode.kind == Kind::Sparse)
        fatal(Rule::UnsupportedOnTarget, "A5 has no 4:2 sparse product. Expand the weights, and use Mmad");
    if (chip().is_a5() && product.a_type == DType::I4)
        fatal(Rule::UnsupportedOnTarget, "A5's cube has no int4. Widen through half to int8 on a vector core first");
    if (is_fp4(product.a_type)) mode.kind = Kind::Scaled;
    if (!can_multiply(mode.c_type, product.a_type, product.b_type, mode.kind)) {
        fatal(Rule::UnsupportedOnTarget, "it cannot multiply %s by %s into %s", name_of(product.a_type),
              name_of(product.b_type), name_of(mode.c_type));
    }
    require_in("dst", product.c, Space::L0C);
    require_in("fm", product.a, Space::L0A);
    require_in("filter", product.b, Space::L0B);
    require_range("m", product.m, 0, 4095);
    require_range("n", product.n, 0, 4095);
    require_range("k", product.k, 0, 4095);
    if (product.m == 0 || product.n == 0 || product.k == 0) return;

    if (product.a_type == DType::I4) require_multiple("k", product.k, 2);
    if (mode.kind == Kind::Scaled && product.k % 64 != 0)
        fatal(Rule::Misaligned, "k is %u, and a product with MX scales needs a multiple of 64", product.k);
    if (mode.kind == Kind::Scaled && is_fp8(product.a_type)) {
        require_aligned("fm", product.a, 2 * kFractalBytes);
        require_aligned("filter", product.b, 2 * kFractalBytes);
    }

    // A bias in L0C can only be the result itself.
    if (mode.bias.data && mode.bias.space() == Space::L0C) mode.from_bias = false;
    if (mode.from_bias && !mode.bias.data) mode.bias = at_address(reserve(Space::Bias, 0, 0));
    if (mode.from_bias) require_in("bias", mode.bias, Space::Bias);
    mode.gemv &= product.m == 1 && mode.kind != Kind::Sparse;
    multiply(product, mode);
}

}  // namespace npuemu
