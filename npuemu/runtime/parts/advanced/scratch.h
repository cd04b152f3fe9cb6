// How much scratch each call takes. The host's functions answer with these figures, and a kernel's call is held to
// them.
#pragma once

#include <cstdint>

#include "npuemu/advanced/operations.h"

namespace npuemu::advanced {

// In bytes. A call works with `least`, and uses no more than `most`.
struct Need {
    int64_t least = 0, most = 0;
};

// For a call that the reference gives scratch, and that keeps all in registers on A5: none is demanded there.
Need unless_on_a5(Need need);

bool on_a5();

// `width` is always the size of an element in bytes.
int64_t tensors_alive(const char* call, int64_t width, bool reuses = false);
Need elementwise_need(const char* call, int64_t count, int64_t width, bool reuses);
Need range_reduction_need(int64_t count);
int64_t power_tensors(int64_t width, bool whole_numbers, bool two_tensors);
Need power_need(int64_t count, int64_t width, bool whole_numbers, bool two_tensors);

struct SoftmaxCase {
    Softmax kind;
    int64_t rows, length, width, statistic_width;
    bool updates = false, basic_block = false, narrow_statistics = false;
};

int64_t row_floats(const SoftmaxCase& given);
Need softmax_need(const SoftmaxCase& given);

// For Norm::Group, a row is all of one group.
Need norm_need(Norm kind, int64_t rows, int64_t pitch, int64_t width, bool reuses, bool basic_block = false);
Need norm_gradient_need(int64_t rows, int64_t pitch, int64_t width, bool reuses);
Need weight_gradients_need(int64_t rows, int64_t pitch, int64_t width);
Need moments_need(int64_t count, int64_t width, bool reuses);
Need merged_moments_need(int64_t count);

Need reduction_need(Reduction kind, int64_t rows, int64_t length, int64_t width, bool along_rows, bool reuses);
Need row_sum_need(bool averages, int64_t length, int64_t width, int64_t sum_width);
Need differing_bits_need(int64_t count, bool reuses);
Need running_sum_need(int64_t rows, int64_t length, int64_t width, bool along_rows);

// `index_width` is zero unless the sort is given indices.
Need sort_need(int64_t count, int64_t width, int64_t index_width, bool gives_indices, bool by_radix, bool reuses);
Need top_k_need(int64_t rows, int64_t pitch, bool small, bool has_indices, bool largest);
Need radix_select_need(int64_t rows, int64_t pitch, int64_t sorted, int64_t width, bool small, bool has_indices,
                       bool recodes);

Need quantise_need(int64_t count);
Need dequantise_need(int64_t rows, int64_t length);
Need antiquantise_need(int64_t count, int64_t rows, int64_t scales, bool transposed, bool from_fp4, bool to_half);

Need select_need(int64_t count, int64_t copied_mask_bytes);
Need drop_out_need(int64_t count);
Need broadcast_need(int64_t src_count, int64_t rows, int64_t length, int64_t width, bool along_rows);
Need pad_need(int64_t count);
Need transpose_need(int type, int64_t sequence, int64_t width);
Need channel_tiles_need(const Volumes& shape, bool fractal, bool back);

}  // namespace npuemu::advanced
