// The graph engine's data types, formats and status codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "npuemu/operators/codes.h"

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;

using graphStatus = uint32_t;
using Status = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_NOT_CHANGED = 1343242304;
constexpr Status SUCCESS = 0, FAILED = 0xFFFFFFFF;

constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;

#define NPUEMU_ENUMERATOR(name) name = C_##name,
enum DataType { NPUEMU_DATA_TYPES(NPUEMU_ENUMERATOR) };
enum Format { NPUEMU_FORMATS(NPUEMU_ENUMERATOR) };
#undef NPUEMU_ENUMERATOR

// A type that is narrower than a byte has this plus its bits as its size. A type with no size has -1.
constexpr int32_t kDataTypeSizeBitOffset = 1000;
int GetSizeByDataType(DataType data_type);
int64_t GetSizeInBytes(int64_t element_count, DataType data_type);

const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return format >> 8 & 0xffff; }

class AscendString {
public:
    AscendString() = default;
    AscendString(const char* text) : text_(text ? text : "") {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
    graphStatus SetDim(size_t index, int64_t value);
    std::vector<int64_t> GetDims() const { return dims_; }
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};

class TypeUtils {
public:
    static std::string DataTypeToSerialString(DataType data_type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(const DataType& data_type);
    static AscendString FormatToAscendString(const Format& format);
    static bool GetDataTypeLength(DataType data_type, uint32_t& length);
};

}  // namespace ge
