// The advanced calls that work on rows or on whole shapes, without their types. Lengths are in elements.
#pragma once

#include "npuemu/advanced/elementwise.h"

namespace npuemu::advanced {

// `rows` rows that start `pitch` apart. The first `length` of each count, and the rest is padding.
struct Rows {
    int64_t rows, pitch, length;
};

// ---- Choices and sequences ----

void sine_and_cosine(const Room& room, int64_t count, const Vector& sines, const Vector& cosines, const Vector& src);
void clamp(int64_t count, const Vector& dst, const Vector& src, const Vector& low, const Vector& high);
void where(int64_t count, const Vector& dst, const Vector& if_true, const Vector& if_false, const Vector& condition);

struct Masking {
    Vector dst, mask;
    int64_t rows, length, mask_pitch;
};

void select_by_bytes(const char* call, const Room& room, const Masking& masking, const Vector& if_zero,
                     const Vector& otherwise);
void drop_out(const Room& room, const Masking& masking, const Vector& src, float kept, uint32_t mode);
void count_up(const char* call, const Vector& dst, const Vector& first, const Vector& step, int64_t count);

// Here `pitch` is a distance in the random sequence, and the rows of `dst` are dense.
void draw_philox(const Vector& dst, const uint32_t* key, const uint32_t* counter, int rounds, const Rows& rows,
                 bool strided);

// ---- Softmax ----

enum class Softmax : uint8_t { Plain, Log, Simple, Flash, FlashV2, FlashV3, Grad, GradFront };

struct SoftmaxShape {
    Rows rows;
    int64_t rows_at_once;  // As the tiling has it, or zero if the tiling is for another shape.
    bool nz = false, basic_block = false, updates = false;
    bool narrow_statistics = false;  // One element for each row, where the usual is a block.
};

struct SoftmaxOperands {
    Vector dst, src, sum = {}, max = {}, exp_max = {}, in_sum = {}, in_max = {}, own_max = {}, mean = {}, in_mean = {};
    float alpha = 0;
    uint32_t step = 1, parts = 8;
};

void softmax(const char* call, Softmax kind, const Room& room, const SoftmaxShape& shape,
             const SoftmaxOperands& operands);
void softmax_gradient(const char* call, bool front, const Room& room, const SoftmaxShape& shape, const Vector& dst,
                      const Vector& grad, const Vector& src);
bool replace_rows(const SoftmaxShape& shape, const Vector& dst, const Vector& max, uint32_t from, const Vector& to);

// ---- Normalisation ----

enum class Norm : uint8_t { Layer, LayerRstd, Deep, Rms, Batch, Group, Given };

struct NormOperands {
    Vector dst, src, gamma, beta;
    double epsilon;
    Vector mean = {}, variance = {}, rstd = {};  // Results, except that Norm::Given reads the first two.
    Vector residual = {};
    double alpha = 1;
};

struct NormShape {
    Rows rows;
    int64_t tiled_floats;  // The scratch that the tiling was made for.
    bool basic_block = false;
    int64_t channels = 1, in_group = 1;
};

void normalise(const char* call, Norm kind, const Room& room, const NormShape& shape, const NormOperands& operands);

struct NormGradient {
    Vector dx, normalised, dy, x, variance, mean, gamma;
    double epsilon;
};

void norm_gradient(const Room& room, const Rows& rows, const NormGradient& operands);
void weight_gradients(const Room& room, const Rows& rows, const Vector& dgamma, const Vector& dbeta,
                      const Vector& normalised, const Vector& dy);

// Running means, and sums of squared distances from them.
struct Moments {
    Vector mean, squares;
};

void update_moments(const Room& room, const Rows& rows, const Moments& out, const Moments& in, const Vector& x,
                    float weight, bool keeps_padding);

struct MomentWeights {
    Vector counts;
    int64_t steps, length, head_count, head_length, tail_count, tail_length;
    float per_lane, per_element, per_degree_of_freedom;
};

void merge_moments(const Room& room, const Moments& out, const Moments& in, const MomentWeights& weights);

// ---- Reductions and orders ----

enum class Reduction : uint8_t { Sum, Mean, Prod, Max, Min, Any, All };

void reduce_axis(const char* call, Reduction kind, const Room& room, const Vector& dst, const Vector& src,
                 const uint32_t* shape, bool along_rows, bool padded);
void sum_rows(bool averages, const Room& room, const Vector& dst, const Vector& src, const Rows& rows, DType sums_in);
void sum_differing_bits(const Room& room, const Vector& dst, const Vector& a, const Vector& b, int64_t count);
void accumulate(const Room& room, const Vector& dst, const Vector& last_row, const Vector& src, int64_t rows,
                int64_t length, bool along_rows);

struct Ranking {
    Vector values, indices, src, src_indices;
    bool descending, by_radix;
};

void sort(const Room& room, const Ranking& ranking, int64_t count);
void top_k(const Room& room, const Ranking& ranking, const Rows& rows, int64_t k, bool small, const Vector& finished);

// ---- Quantisation ----

enum class Scaling : uint8_t { Quantise, Dequantise, Antiquantise };
enum class Granule : uint8_t { Tensor, Channel, Token, Group };

struct Scales {
    Vector scale, offset;
    Granule granule;
    int64_t group = 0;
    bool groups_rows = false;  // Or each group is a stretch of one row.
};

// `older` is for the forms that A3 has too, which take other types and round after other steps.
void rescale(const char* call, Scaling kind, const Room& room, const Vector& dst, const Vector& src, const Rows& rows,
             const Scales& scales, bool older, Rounding rounding = Rounding::Even);

// ---- Shapes ----

// A negative `axis` lets any axis grow.
void broadcast_to(const char* call, const Room& room, const Vector& dst, const Vector& src, int64_t rank,
                  const uint32_t* dst_shape, const uint32_t* src_shape, int axis);
void pad_rows(const Room& room, const Vector& dst, const Vector& src, const Rows& rows, int64_t left, int64_t right,
              const Vector& value);
void trim_rows(const Vector& dst, const Vector& src, int64_t rows, int64_t length, int64_t right);

// `type` is an AscendC::TransposeType, and `tiling` the first parameters of its tiling.
void transpose(const char* call, const Room& room, const Vector& dst, const Vector& src, int type,
               std::initializer_list<uint32_t> tiling);

struct Volumes {
    int64_t batch, channels, depth, pixels;
};

// Between NCDHW and NDC1HWC0, or FRACTAL_Z_3D.
void tile_channels(const Room& room, const Vector& dst, const Vector& src, const Volumes& shape, bool fractal,
                   bool back);

}  // namespace npuemu::advanced
