// Two shortcuts that look right on mild data, to be planted in the delta rule's forward kernel.
#pragma once

#include "delta_rule_solve.h"

namespace gdr {

template <typename T>
__simd_callee__ inline void RoundTo(Floats& values, Mask& mask) {
    AscendC::Reg::RegTensor<T> rounded;
    AscendC::Reg::Cast<T, float, TO_EVEN>(rounded, values, mask);
    AscendC::Reg::Cast<float, T, FROM_EVEN>(values, rounded, mask);
}

// A row of q or k times exp(the sum of gates), or with INVERSE times exp(-that), as an operand of type T.
template <typename T, bool INVERSE>
__simd_callee__ inline void FoldRow(Floats& even, Floats& odd, __ubuf__ T* row, __ubuf__ float* norm,
                                    __ubuf__ float* decay, Mask& columns) {
    using namespace AscendC;
    Floats factor, fromStart;
    Broadcast(factor, norm);
    Broadcast(fromStart, decay);
    if constexpr (INVERSE) {
        Reg::Div(factor, factor, fromStart, columns);
    } else {
        Reg::Mul(factor, factor, fromStart, columns);
    }
    LoadRow<T>(even, odd, row, columns);
    Reg::Mul(even, even, factor, columns);
    Reg::Mul(odd, odd, factor, columns);
    RoundTo<T>(even, columns);
    RoundTo<T>(odd, columns);
}

// Replaces the lower triangle of a product with that of the folded operands.
template <typename T>
__simd_vf__ inline void MultiplyFolded(__ubuf__ float* product, __ubuf__ T* rows, __ubuf__ float* norms, __ubuf__ T* k,
                                       __ubuf__ float* tokens, uint32_t size) {
    using namespace AscendC;
    uint32_t count = size;
    Mask columns = Reg::UpdateMask<T>(count);
    Floats even, odd, keyEven, keyOdd, dot;
    __ubuf__ float* decays = tokens + TOKEN_FROM_START;
    for (uint16_t i = 0; i < CHUNK; ++i) {
        FoldRow<T, false>(even, odd, rows + i * size, norms + i, decays + i, columns);
        for (uint16_t j = 0; j <= i; ++j) {
            FoldRow<T, true>(keyEven, keyOdd, k + j * size, tokens + TOKEN_K_NORM + j, decays + j, columns);
            Reg::Mul(dot, even, keyEven, columns);
            Reg::MulAddDst(dot, odd, keyOdd, columns);
            Reg::Reduce<Reg::ReduceType::SUM>(dot, dot, columns);
            Reg::StoreAlign<float, Reg::StoreDist::DIST_FIRST_ELEMENT_B32>(product + i * CHUNK + j, dot, columns);
        }
    }
}

template <typename T>
__aicore__ inline void FoldDecays(__ubuf__ float* grams, __ubuf__ T* q, __ubuf__ T* k, uint32_t size) {
    asc_vf_call<MultiplyFolded<T>>(grams, q, Tokens() + TOKEN_Q_NORM, k, Tokens(), size);
    asc_vf_call<MultiplyFolded<T>>(grams + CHUNK * CHUNK, k, Tokens() + TOKEN_K_NORM, k, Tokens(), size);
    // The products have their decays and norms now.
    SetFloats(Tokens() + TOKEN_G, 0.0F, CHUNK);
    SetFloats(Tokens() + TOKEN_Q_NORM, 1.0F, CHUNK);
    SetFloats(Tokens() + TOKEN_K_NORM, 1.0F, CHUNK);
}

// product = left right + kept left, all lower triangular. It is in fp32 throughout, which is the shortcut at its best.
__simd_vf__ inline void MultiplyLower(__ubuf__ float* product, __ubuf__ float* left, __ubuf__ float* right,
                                      float kept) {
    using namespace AscendC;
    Mask all = Reg::CreateMask<float>();
    Floats sum, factor, row;
    for (uint16_t i = 0; i < CHUNK; ++i) {
        Reg::LoadAlign(sum, left + i * CHUNK);
        Reg::Muls(sum, sum, kept, all);
        for (uint16_t j = 0; j <= i; ++j) {
            Broadcast(factor, left + i * CHUNK + j);
            Reg::LoadAlign(row, right + j * CHUNK);
            Reg::MulAddDst(sum, factor, row, all);
        }
        Reg::LocalMemBar<Reg::MemType::VEC_LOAD, Reg::MemType::VEC_STORE>();
        Reg::StoreAlign(product + i * CHUNK, sum, all);
    }
}

// destination = kept source + diagonal I.
__simd_vf__ inline void AddDiagonal(__ubuf__ float* destination, __ubuf__ float* source, float kept, float diagonal) {
    using namespace AscendC;
    Mask all = Reg::CreateMask<float>();
    Indices lane;
    Floats row, unit;
    Reg::Arange(lane, 0);
    for (uint16_t i = 0; i < CHUNK; ++i) {
        Reg::LoadAlign(row, source + i * CHUNK);
        Reg::Muls(row, row, kept, all);
        UnitRow(unit, i, lane, all);
        Reg::Axpy(row, unit, diagonal, all);
        Reg::StoreAlign(destination + i * CHUNK, row, all);
    }
}

// Replaces M, which is -L, with (I + M)(I + M^2) ... (I + M^32). `spare` has room for two squares.
__aicore__ inline void NeumannProduct(__ubuf__ float* matrix, __ubuf__ float* spare) {
    __ubuf__ float* inverse = spare + CHUNK * CHUNK;
    __ubuf__ float* power = matrix;
    asc_vf_call<AddDiagonal>(inverse, matrix, 0.0F, 1.0F);
    for (uint32_t exponent = 1; exponent < CHUNK; exponent *= 2) {
        asc_vf_call<MultiplyLower>(inverse, inverse, power, 1.0F);
        asc_vf_call<MultiplyLower>(spare, power, power, 0.0F);
        __ubuf__ float* used = power;
        power = spare;
        spare = used;
    }
    asc_vf_call<AddDiagonal>(matrix, inverse, 1.0F, 0.0F);
}

}  // namespace gdr
