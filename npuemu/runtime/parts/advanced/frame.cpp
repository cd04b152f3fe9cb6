#include "parts/advanced/frame.h"

#include <cstdarg>
#include <cstdio>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "machine/floats.h"
#include "npuemu/buffers.h"
#include "parts/advanced/costs.h"
#include "timing/vector_calls.h"

namespace npuemu::advanced {
namespace {

static_assert(kWritten == kDefined);

// Calls `visit` with each run of a grid that is contiguous: its first cell, its first element in memory, and its
// length.
template <typename Visit>
void each_run(const Grid& grid, Visit visit) {
    const int64_t step = grid.nz ? kFractalRows : grid.columns;
    for (int64_t row = 0; row < grid.rows; ++row) {
        for (int64_t column = 0; column < grid.columns; column += step) {
            visit(row * grid.columns + column, grid.nz ? column * grid.rows + row * step : row * grid.pitch, step);
        }
    }
}

template <typename Word>
void load_run(Cell* cells, const uint8_t* data, int64_t count) {
    const Word* words = reinterpret_cast<const Word*>(data);
    const Mark* marks = marks_of(data);
    const MarkRange range = range_of(marks, count * sizeof(Word));
    for (int64_t at = 0; at < count; ++at) cells[at] = {words[at], range.lowest};
    for (int64_t at = 0; at < count && range.lowest != range.highest; ++at) {
        cells[at].mark = range_of(marks + at * sizeof(Word), sizeof(Word)).lowest;
    }
}

template <typename Word>
void store_run(const Cell* cells, uint8_t* data, int64_t count) {
    Word *words = reinterpret_cast<Word*>(data), *marks = reinterpret_cast<Word*>(marks_of(data));
    for (int64_t at = 0; at < count; ++at) {
        words[at] = cells[at].bits;
        marks[at] = cells[at].mark * 0x0101010101010101;
    }
}

}  // namespace

bool on_a5() { return chip().is_a5(); }

Value rounded(DType type, Value value) {
    const float single = value.number;
    return {type == DType::F32 ? single : decode(type, encode(type, single, Rounding::Even, saturating(type))),
            value.mark};
}

bool is_nan(DType type, Cell cell) { return is_float(type) && __builtin_isnan(decode(type, cell.bits)); }

uint64_t rank_of(DType type, Cell cell) {
    const uint64_t sign = 1ULL << (bits_in(type) - 1);
    if (!is_float(type)) return types(type) & (kI8 | kI16 | kI32 | kI64) ? cell.bits ^ sign : cell.bits;
    if (is_nan(type, cell)) return ~0ULL;
    return cell.bits & sign ? sign - (cell.bits ^ sign) : sign + cell.bits;
}

// On A3 these calls are made of basic ones, and leave the mask as it is at the start of a kernel.
Frame::~Frame() {
    vector_lanes += work_;
    if (work_ && timing::is_on) time_call(name_, type_, largest_.rows, largest_.columns);
    if (work_ && !on_a5()) special_registers<MaskRegisters>() = {};
}

bool Frame::skips(const Vector& src, const Grid& grid, const Vector& dst, int64_t results) {
    if (!timing::is_dry || !is_float(src.type)) return false;
    largest_ = grid, type_ = src.type, work_ = grid.rows * grid.columns;
    timing::skip_values(dst.operand.data, results * bits_in(dst.type) / 8);
    return true;
}

Frame::Span Frame::touch(const char* name, const Vector& operand, const Grid& grid, bool writes) {
    if (grid.rows * grid.columns == 0) return {name, operand.operand, 0};
    require_in_ub(name, operand.operand);
    const auto bytes = [&](int64_t count) { return ceil_div(count * bits_in(operand.type), 8); };
    const Span span{name, operand.operand, bytes((grid.rows - 1) * grid.pitch + grid.columns)};
    const bool dense = grid.columns == grid.pitch;
    announce(Pipe::V, writes ? Touch::Write : Touch::Read, span.operand, span.operand.data,
             dense ? span.bytes : bytes(grid.columns), dense ? 1 : grid.rows, bytes(grid.pitch));
    if (timing::is_dry) timing::touch_values(writes, span.operand.data, span.bytes);
    if (grid.rows * grid.columns > work_) largest_ = grid, type_ = operand.type, work_ = grid.rows * grid.columns;
    return span;
}

Cells Frame::load(const char* name, const Vector& operand, const Grid& grid) {
    const int64_t count = grid.rows * grid.columns, width = size_of(operand.type);
    if (operand.kind == Vector::Kind::Element) {
        return Cells(count,
                     load(name, {Vector::Kind::Tensor, operand.type, operand.operand.aligned_to(width)}, line(1))[0]);
    }
    // A shape that is far too large must be accused before anything is allocated for it.
    if (operand.kind == Vector::Kind::Tensor) sources_.push_back(touch(name, operand, grid, false));
    require_range("the number of elements", count, 0, 4 * capacity_of(Space::UB));
    Cells cells(count, {operand.scalar});
    if (operand.kind != Vector::Kind::Tensor) return cells;
    const uint8_t* data = operand.operand.data;
    const auto load_words = width == 1   ? load_run<uint8_t>
                            : width == 2 ? load_run<uint16_t>
                            : width == 4 ? load_run<uint32_t>
                                         : load_run<uint64_t>;
    each_run(grid, [&](int64_t cell, int64_t first, int64_t length) {
        if (!is_nibble(operand.type)) return load_words(&cells[cell], data + first * width, length);
        for (int64_t at = first; at < first + length; ++at) {
            cells[cell++] = {uint64_t{data[at / 2]} >> at % 2 * 4 & 0xF, *marks_of(data + at / 2)};
        }
    });
    Mark first_read = kNeverWritten;
    for (Cell& cell : cells) {
        if (cell.mark == kNeverWritten)
            cell.mark = first_read = first_read ? first_read : after_use(kNeverWritten, Use::Copy);
    }
    return cells;
}

Values Frame::read(const char* name, const Vector& operand, const Grid& grid, double absent) {
    const Cells cells = load(name, operand, grid);
    Values values(cells.size(), absent);
    if (!is_given(operand)) return values;
    Value* value = values.data();
    for (const Cell& cell : cells) {
        const double number = operand.type == DType::F32   ? from_bits<float>(cell.bits)
                              : operand.type == DType::I64 ? static_cast<int64_t>(cell.bits)
                              : operand.type == DType::U64 ? static_cast<double>(cell.bits)
                                                           : decode(operand.type, cell.bits);
        *value++ = {number, cell.mark};
    }
    return values;
}

void Frame::take(const Room& room, Need need) {
    Span offered{"sharedTmpBuffer", room.buffer, room.buffer.data ? room.bytes : 0};
    if (room.bytes == Room::kStack) {
        if (need.least == 0) return;
        const Buffer rest = rest_of_ub();
        offered = {"the stack buffer", {rest.data, rest.data, rest.data + rest.bytes}, rest.bytes};
    } else if (room.buffer.end) {
        // SetSize changes how much a call believes that it has, and a slice past the end has a size that wrapped.
        offered.bytes = std::clamp<int64_t>(room.buffer.end - room.buffer.data, 0, round_up(room.bytes, kBlockBytes));
    }
    if (offered.bytes < need.least) {
        fault(Rule::Capacity, "it needs %ld bytes of scratch, and %s has %ld. %s", need.least, offered.name,
              offered.bytes,
              room.bytes == Room::kStack ? "Leave more of UB free, or pass a sharedTmpBuffer"
                                         : "Size it with the call's host function");
    }
    scratch_ = {offered.name, offered.operand, std::min(offered.bytes, std::max(need.least, need.most))};
    for (const Span& source : sources_) {
        require_apart(scratch_.name, scratch_.operand, scratch_.bytes, source.name, source.operand, source.bytes);
    }
    spoil(scratch_.name, scratch_.operand, scratch_.bytes);
}

void Frame::consume(const Vector& source) {
    for (const Span& span : sources_) {
        if (span.operand.data == source.operand.data) spoil(span.name, span.operand, span.bytes);
    }
}

void Frame::store(const char* name, const Vector& operand, const Grid& grid, const Cells& cells) {
    if (!is_given(operand)) return;
    const Span span = touch(name, operand, grid, true);
    require_apart(name, span.operand, span.bytes, scratch_.name, scratch_.operand, scratch_.bytes);
    for (const Span& source : sources_) {
        const bool same_start = source.operand.data == span.operand.data;
        if (same_start && sharing_ == Sharing::Borne && source.bytes == span.bytes && span.bytes) {
            warn(Rule::Race, std::string(name) + " is " + source.name +
                                 ". The reference does not allow it, though today's library computes it right");
        } else if (!same_start || sharing_ != Sharing::SameStart) {
            require_apart(name, span.operand, span.bytes, source.name, source.operand, source.bytes);
        }
    }
    uint8_t* data = span.operand.data;
    const int64_t width = size_of(operand.type);
    const auto store_words = width == 1   ? store_run<uint8_t>
                             : width == 2 ? store_run<uint16_t>
                             : width == 4 ? store_run<uint32_t>
                                          : store_run<uint64_t>;
    each_run(grid, [&](int64_t cell, int64_t first, int64_t length) {
        const int64_t computed = std::clamp<int64_t>(grid.computed - cell % grid.columns, 0, length);
        if (is_nibble(operand.type)) {
            for (int64_t at = first / 2; at < (first + length) / 2; ++at, cell += 2) {
                data[at] = (cells[cell].bits & 0xF) | cells[cell + 1].bits << 4;
                *marks_of(data + at) = lower(cells[cell].mark, cells[cell + 1].mark);
            }
        } else {
            store_words(&cells[cell], data + first * width, length);
        }
        note_use(marks_of(data + first * bits_in(operand.type) / 8), computed * bits_in(operand.type) / 8,
                 Use::Compute);
    });
}

void Frame::write(const char* name, const Vector& operand, const Grid& grid, const Values& values, Rounding rounding) {
    if (!is_given(operand)) return;
    constexpr size_t kAtOnce = 256;
    const DType type = operand.type;
    const bool saturates = saturating(type);
    Cells cells(values.size());
    for (size_t first = 0; first < values.size(); first += kAtOnce) {
        const size_t count = std::min(kAtOnce, values.size() - first);
        float singles[kAtOnce];
        uint32_t words[kAtOnce];
        for (size_t at = 0; at < count; ++at) singles[at] = values[first + at].number;
        if (is_float(type)) narrow(type, singles, words, count, rounding, saturates);
        for (size_t at = 0; at < count; ++at) {
            cells[first + at] = {
                is_float(type) ? words[at] : convert_value(type, DType::F32, bits_of(singles[at]), rounding, true),
                values[first + at].mark};
        }
    }
    store(name, operand, grid, cells);
}

Cell Frame::unspecified() { return {0, after_use(kNeverWritten, Use::Copy)}; }

void require_rows(const Rows& rows, DType type) {
    if (rows.rows <= 0 || rows.pitch <= 0) {
        fatal(Rule::OutOfBounds, "its shape is %ld by %ld. If that comes from a tiling, the host did not fill it in",
              rows.rows, rows.pitch);
    }
    require_multiple("the padded length of a row", rows.pitch, in_block(type));
    require_range("the length of a row", rows.length, 1, rows.pitch);
}

void advise(const char* format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    warn(Rule::OutOfBounds, message);
}

void hand_to_scalar(uint8_t mark) {
    running_core().acquire(Pipe::S, running_core().release(Pipe::V));
    if (is_undefined(mark)) fault(Rule::Uninitialized, "its answer comes from memory that nothing had written");
}

}  // namespace npuemu::advanced
