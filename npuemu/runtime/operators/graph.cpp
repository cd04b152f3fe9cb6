// Data types, formats and shapes.
#include <algorithm>

#include "exe_graph/runtime/tensor.h"
#include "log/log.h"
#include "util/shape_util.h"

namespace ge {
namespace {

#define NPUEMU_NAME(name) \
    case name: return #name;

const char* name_of(DataType dtype) {
    switch (dtype) { NPUEMU_DATA_TYPES(NPUEMU_NAME) }
    return "UNDEFINED";
}

const char* name_of(Format format) {
    switch (format) { NPUEMU_FORMATS(NPUEMU_NAME) }
    return "FORMAT_RESERVED";
}

int bits_in(DataType dtype) {
    const auto among = [&](std::initializer_list<DataType> all) { return std::count(all.begin(), all.end(), dtype); };
    if (among({DT_FLOAT, DT_INT32, DT_UINT32, DT_QINT32, DT_COMPLEX32})) return 32;
    if (among({DT_FLOAT16, DT_BF16, DT_INT16, DT_UINT16, DT_QINT16, DT_QUINT16})) return 16;
    if (among({DT_INT64, DT_UINT64, DT_DOUBLE, DT_COMPLEX64})) return 64;
    if (among({DT_INT8, DT_UINT8, DT_BOOL, DT_QINT8, DT_QUINT8})) return 8;
    if (among({DT_HIFLOAT8, DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN, DT_FLOAT8_E8M0})) return 8;
    if (among({DT_FLOAT6_E3M2, DT_FLOAT6_E2M3})) return 6;
    if (among({DT_INT4, DT_FLOAT4_E2M1, DT_FLOAT4_E1M2})) return 4;
    if (among({DT_INT2, DT_UINT2})) return 2;
    return dtype == DT_UINT1 ? 1 : dtype == DT_COMPLEX128 ? 128 : 0;
}

}  // namespace

int GetSizeByDataType(DataType dtype) {
    const int bits = bits_in(dtype);
    return bits == 0 ? -1 : bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t count, DataType dtype) {
    return count < 0 || bits_in(dtype) == 0 ? -1 : (count * bits_in(dtype) + 7) / 8;
}

const char* GetFormatName(Format format) { return name_of(format) + sizeof("FORMAT"); }

std::string TypeUtils::DataTypeToSerialString(DataType dtype) { return name_of(dtype); }
std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }
AscendString TypeUtils::DataTypeToAscendString(const DataType& dtype) { return name_of(dtype); }
AscendString TypeUtils::FormatToAscendString(const Format& format) { return GetFormatName(format); }

bool TypeUtils::GetDataTypeLength(DataType dtype, uint32_t& length) {
    if (bits_in(dtype) > 0) length = GetSizeByDataType(dtype);
    return bits_in(dtype) > 0;
}

graphStatus Shape::SetDim(size_t index, int64_t value) {
    if (index >= dims_.size()) return GRAPH_FAILED;
    dims_[index] = value;
    return GRAPH_SUCCESS;
}

// Unlike a gert::Shape, one of no dimensions has no elements.
int64_t Shape::GetShapeSize() const {
    int64_t size = !dims_.empty();
    for (int64_t dim : dims_) {
        if (dim < 0) return UNKNOWN_DIM;
        size *= dim;
    }
    return size;
}

}  // namespace ge

namespace gert {

bool Shape::operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(dims_, dims_ + std::min(rank_, kMaxDimNum), other.dims_);
}

int64_t Shape::GetShapeSize() const {
    int64_t size = 1;
    for (size_t index = 0; index < rank_; ++index) {
        if (__builtin_mul_overflow(size, GetDim(index), &size)) return kInvalidDimValue;
    }
    return size;
}

void Shape::SetDim(size_t index, int64_t value) {
    if (index >= kMaxDimNum) return;
    dims_[index] = value;
    rank_ = std::max(rank_, index + 1);
}

Shape& Shape::AppendDim(int64_t value) {
    SetDim(rank_, value);
    return *this;
}

}  // namespace gert

namespace Ops::Base {

std::string ToString(ge::DataType dtype) { return ge::TypeUtils::DataTypeToSerialString(dtype); }
std::string ToString(ge::Format format) { return ge::GetFormatName(format); }

std::string ToString(const gert::Shape& shape) {
    std::string text;
    for (size_t index = 0; index < shape.GetDimNum(); ++index)
        text += (index ? ", " : "") + std::to_string(shape.GetDim(index));
    return "[" + text + "]";
}

bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

bool IsUnknownShape(const gert::Shape& shape) {
    for (size_t index = 0; index < shape.GetDimNum(); ++index) {
        if (shape.GetDim(index) == ge::UNKNOWN_DIM) return true;
    }
    return false;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    shape.SetScalar();
    while (rank-- > 0) shape.AppendDim(ge::UNKNOWN_DIM);
}

}  // namespace Ops::Base
