// Every advanced call is one frame: it reads some operands whole, takes its scratch, and writes the others whole.
// Numbers carry their marks through the arithmetic, so each result's mark is that of what it was computed from.
#pragma once

#include <vector>

#include "api/vector_support.h"
#include "npuemu/advanced/operations.h"
#include "parts/advanced/scratch.h"

namespace npuemu::advanced {

using namespace vec;

constexpr uint8_t kWritten = 255;  // The machine's highest mark.

constexpr uint8_t lower(uint8_t a, uint8_t b) { return a < b ? a : b; }

// An element as it lies in memory.
struct Cell {
    uint64_t bits = 0;
    uint8_t mark = kWritten;
};

struct Value {
    Value(double given = 0, uint8_t origin = kWritten) : number(given), mark(origin) {}

    double number;
    uint8_t mark;
};

using Cells = std::vector<Cell>;
using Values = std::vector<Value>;

inline Value operator+(Value a, Value b) { return {a.number + b.number, lower(a.mark, b.mark)}; }
inline Value operator-(Value a, Value b) { return {a.number - b.number, lower(a.mark, b.mark)}; }
inline Value operator*(Value a, Value b) { return {a.number * b.number, lower(a.mark, b.mark)}; }
inline Value operator/(Value a, Value b) { return {a.number / b.number, lower(a.mark, b.mark)}; }
inline void operator+=(Value& a, Value b) { a = a + b; }
inline Value exp(Value a) { return {__builtin_expf(a.number), a.mark}; }
inline Value rsqrt(Value a) { return {1 / __builtin_sqrt(a.number), a.mark}; }
inline Value greater(Value a, Value b) {
    return {a.number > b.number || a.number != a.number ? a.number : b.number, lower(a.mark, b.mark)};
}

// As a step of the card's would leave it, in that type.
Value rounded(DType type, Value value);
inline Value single(Value value) { return {static_cast<float>(value.number), value.mark}; }

bool is_nan(DType type, Cell cell);
// A number that orders the elements of any real type. NaN is above all, and the two zeros are one.
uint64_t rank_of(DType type, Cell cell);

// The elements of an operand that a call touches, taken row by row.
struct Grid {
    int64_t rows, columns, pitch;
    int64_t computed;  // The columns after these are padding, whose marks stay those of a copy.
    bool nz = false;
};

inline Grid line(int64_t count) { return {1, count, count, count}; }
inline Grid padded(const Rows& rows, bool nz = false) { return {rows.rows, rows.pitch, rows.pitch, rows.length, nz}; }
inline Grid trimmed(const Rows& rows) { return {rows.rows, rows.length, rows.pitch, rows.length}; }
inline Grid copied(int64_t count) { return {1, count, count, 0}; }

// What the API reference lets a result share with a source. `Borne` is nothing too, but the vendor's library is done
// with an element before it writes that element's result, so a call that is exactly in place only gets a warning.
enum class Sharing : uint8_t { Nothing, Borne, SameStart };

class Frame {
public:
    Frame(const char* call, Sharing sharing) : call_(call), name_(call), sharing_(sharing) {}
    ~Frame();

    // Whether this is a dry run that needs no more of the call, whose largest operand is `src`.
    bool skips(const Vector& src, const Grid& grid, const Vector& dst, int64_t results);

    // A scalar stands for every element, and so does `absent` if the operand is.
    Cells load(const char* name, const Vector& operand, const Grid& grid);
    Values read(const char* name, const Vector& operand, const Grid& grid, double absent = 0);

    // These two come after all reads, and before any write.
    void take(const Room& room, Need need);
    void consume(const Vector& source);

    // They skip an absent operand.
    void store(const char* name, const Vector& operand, const Grid& grid, const Cells& cells);
    void write(const char* name, const Vector& operand, const Grid& grid, const Values& values,
               Rounding rounding = Rounding::Even);

    // What a result holds where the reference promises nothing.
    static Cell unspecified();

private:
    struct Span {
        const char* name;
        Operand operand;
        int64_t bytes;
    };

    Span touch(const char* name, const Vector& operand, const Grid& grid, bool writes);

    Call call_;
    const char* name_;
    Sharing sharing_;
    std::vector<Span> sources_;
    Span scratch_ = {};
    int64_t work_ = 0;
    Grid largest_ = {};
    DType type_ = DType::F32;
};

inline bool is_given(const Vector& operand) { return operand.kind != Vector::Kind::Absent; }
inline int64_t in_block(DType type) { return 8 * kBlockBytes / bits_in(type); }

// There must be rows, each a whole number of blocks with at least one element that counts.
void require_rows(const Rows& rows, DType type);

// A warning, for what the reference forbids and a card is likely to bear.
void advise(const char* format, ...) __attribute__((format(printf, 1, 2)));

// The scalar unit has waited for the call, and branches on a value with this mark.
void hand_to_scalar(uint8_t mark);

}  // namespace npuemu::advanced
