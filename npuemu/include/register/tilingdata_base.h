// Tiling data that is declared with macros. The kernel's build makes a plain struct from the list of its fields.
#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "register/op_impl_registry.h"

namespace optiling {

class TilingDef {
public:
    struct Field {
        const char *type, *name;
        size_t count;      // Zero unless it is an array.
        size_t offset;     // In the data.
        ptrdiff_t nested;  // For a struct, how far its object lies from this one. That holds for a copy too.
    };

    void SaveToBuffer(void* data, size_t capacity);
    size_t GetDataSize() const;
    void SetDataPtr(void* data);
    const char* GetTilingClassName() const { return name_; }
    const std::vector<Field>& npuemu_fields() const { return fields_; }
    TilingDef& npuemu_nested(const Field& field);

protected:
    explicit TilingDef(const char* name);
    TilingDef(const TilingDef&);
    TilingDef& operator=(const TilingDef&);
    ~TilingDef();

    size_t npuemu_add(const char* type, const char* name, size_t width, size_t count);
    size_t npuemu_add(const char* type, const char* name, TilingDef& nested);
    uint8_t* npuemu_at(size_t offset) const;

private:
    const char* name_;
    std::vector<Field> fields_;
    std::vector<uint8_t> own_;
    uint8_t* borrowed_ = nullptr;
};

}  // namespace optiling

namespace npuemu::op {

bool enrol(const char* type, optiling::TilingDef* (*create)());

}  // namespace npuemu::op

#define BEGIN_TILING_DATA_DEF(class_name)                    \
    class class_name : public ::optiling::TilingDef {        \
    public:                                                  \
        class_name() : ::optiling::TilingDef(#class_name) {} \
        explicit class_name(void* data) : class_name() { SetDataPtr(data); }

#define TILING_DATA_FIELD_DEF(type, name)                                                                     \
public:                                                                                                       \
    void set_##name(type value) { std::memcpy(npuemu_at(name##_offset_), &(name##_ = value), sizeof(type)); } \
    type get_##name() const { return name##_; }                                                               \
                                                                                                              \
private:                                                                                                      \
    type name##_ = {};                                                                                        \
    size_t name##_offset_ = npuemu_add(#type, #name, sizeof(type), 0);

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                                    \
public:                                                                                                 \
    void set_##name(const type* values) { std::memmove(get_##name(), values, sizeof(type) * (count)); } \
    type* get_##name() const { return reinterpret_cast<type*>(npuemu_at(name##_offset_)); }             \
                                                                                                        \
private:                                                                                                \
    size_t name##_offset_ = npuemu_add(#type, #name, sizeof(type), count);

#define TILING_DATA_FIELD_DEF_STRUCT(type, name) \
public:                                          \
    type name;                                   \
                                                 \
private:                                         \
    size_t name##_offset_ = npuemu_add(#type, #name, name);

#define END_TILING_DATA_DEF \
    }                       \
    ;

#define REGISTER_TILING_DATA_CLASS(op_type, class_name)                \
    static const bool NPUEMU_JOIN(npuemu_tiling_class_, __COUNTER__) = \
        ::npuemu::op::enrol(#op_type, []() -> ::optiling::TilingDef* { return new class_name; });
