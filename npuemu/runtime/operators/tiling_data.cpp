// The layout of tiling data that is declared with macros, and the packing of template arguments into a tiling key.
#include "base/alog_pub.h"
#include "npuemu/machine.h"
#include "register/tilingdata_base.h"
#include "utils/tiling/template_argument.h"

namespace optiling {

using npuemu::round_up;

// A field is aligned to its own width. A struct is aligned to this, and padded to it.
constexpr size_t kStructAlignment = 8;

TilingDef::TilingDef(const char* name) : name_(name) {}
TilingDef::TilingDef(const TilingDef&) = default;
TilingDef& TilingDef::operator=(const TilingDef&) = default;
TilingDef::~TilingDef() = default;

size_t TilingDef::GetDataSize() const { return round_up(own_.size(), kStructAlignment); }

size_t TilingDef::npuemu_add(const char* type, const char* name, size_t width, size_t count) {
    const size_t offset = round_up(own_.size(), width);
    fields_.push_back({type, name, count, offset, 0});
    own_.resize(offset + width * std::max<size_t>(count, 1));
    return offset;
}

size_t TilingDef::npuemu_add(const char* type, const char* name, TilingDef& nested) {
    const size_t offset = GetDataSize();
    fields_.push_back({type, name, 0, offset, reinterpret_cast<char*>(&nested) - reinterpret_cast<char*>(this)});
    own_.resize(offset + nested.GetDataSize());
    return offset;
}

TilingDef& TilingDef::npuemu_nested(const Field& field) {
    return *reinterpret_cast<TilingDef*>(reinterpret_cast<char*>(this) + field.nested);
}

uint8_t* TilingDef::npuemu_at(size_t offset) const {
    return (borrowed_ ? borrowed_ : const_cast<uint8_t*>(own_.data())) + offset;
}

void TilingDef::SetDataPtr(void* data) {
    if (!data) return;
    borrowed_ = static_cast<uint8_t*>(data);
    for (const Field& field : fields_) {
        if (field.nested) npuemu_nested(field).SetDataPtr(borrowed_ + field.offset);
    }
}

void TilingDef::SaveToBuffer(void* data, size_t capacity) {
    if (!data || capacity < GetDataSize()) {
        return npuemu::op::log_error("%s takes %zu bytes, and its buffer has %zu", name_, GetDataSize(), capacity);
    }
    auto* bytes = static_cast<uint8_t*>(data);
    if (bytes == borrowed_) return;
    std::copy_n(npuemu_at(0), own_.size(), bytes);
    for (const Field& field : fields_) {
        if (field.nested) npuemu_nested(field).SaveToBuffer(bytes + field.offset, capacity - field.offset);
    }
}

}  // namespace optiling

namespace npuemu::op {
namespace {

// After its kind, a list is the values. The other kinds give a count, that many ranges, and then single values.
std::vector<uint64_t> spelled_out(const std::vector<uint64_t>& list) {
    std::vector<uint64_t> values;
    size_t at = 1;
    if (list.at(0) != ASCENDC_TPL_UI_LIST) {
        for (at = 2; at < 2 + 2 * list.at(1); at += 2) {
            for (uint64_t value = list.at(at); value <= list.at(at + 1); ++value) values.push_back(value);
        }
    }
    if (list[0] != ASCENDC_TPL_UI_RANGE) values.insert(values.end(), list.begin() + at, list.end());
    return values;
}

}  // namespace

uint64_t pack_key(const std::vector<KeyField>& fields, std::initializer_list<uint64_t> values) {
    uint64_t key = 0, used = 0;
    for (size_t index = 0; index < std::min(fields.size(), values.size()); ++index) {
        const KeyField& field = fields[index];
        uint64_t value = values.begin()[index];
        if (field.is_indexed) {
            const std::vector<uint64_t> declared = spelled_out(field.values);
            const auto found = std::find(declared.begin(), declared.end(), value);
            if (found == declared.end()) {
                log_error("%lu is not among the values that are declared for %s", value, field.name);
                return INVALID_TILING_KEY;
            }
            value = found - declared.begin();
        }
        if (used + field.bits > 64) return INVALID_TILING_KEY;
        key |= value << used;
        used += field.bits;
    }
    return key;
}

}  // namespace npuemu::op
