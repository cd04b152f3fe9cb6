// What a kernel prints.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "machine/memory.h"
#include "machine/report.h"
#include "npuemu/printed.h"

namespace npuemu {
namespace {

// The Fixpipe buffer keeps only the fields of a quantisation parameter that it uses.
constexpr uint64_t kBitsOfQuantiser = 0x7FE0FFFFE0FF;

std::string formatted(std::string specification, char letter, const Printed& value) {
    using Kind = Printed::Kind;
    const double real = value.kind == Kind::Float    ? from_bits<double>(value.bits)
                        : value.kind == Kind::Signed ? static_cast<double>(static_cast<int64_t>(value.bits))
                                                     : value.bits;
    const uint64_t whole = value.kind == Kind::Float ? static_cast<int64_t>(real) : value.bits;
    if (std::strchr("aAeEfFgG", letter)) return format((specification + letter).c_str(), real);
    if (std::strchr("di", letter)) return format((specification + "ld").c_str(), whole);
    if (letter == 'c') return std::string(1, static_cast<char>(whole));
    if (letter == 's' && value.kind == Kind::Pointer && whole)
        return format((specification + letter).c_str(), reinterpret_cast<const char*>(whole));
    if (!std::strchr("ouxX", letter)) return format("0x%lx", whole);
    return format((specification + 'l' + letter).c_str(), value.width <= 4 ? static_cast<uint32_t>(whole) : whole);
}

std::string element(const uint8_t* data, DType type) {
    uint64_t bits = 0;
    std::memcpy(&bits, data, size_of(type));
    if (size_of(type) == 8 && locate(data) == Space::Fixpipe) bits &= kBitsOfQuantiser;
    if (is_float(type)) return format("%f", decode(type, bits));
    const int spare = 64 - 8 * size_of(type);
    const bool is_signed = type == DType::I8 || type == DType::I16 || type == DType::I32 || type == DType::I64;
    return is_signed ? std::to_string(static_cast<int64_t>(bits << spare) >> spare) : std::to_string(bits);
}

uint64_t bytes_from(const uint8_t* data) {
    const Space space = locate(data);
    if (space == Space::Host) return ~0ULL;  // A register.
    if (space != Space::GM) return capacity_of(space) - std::min(capacity_of(space), offset_of(data));
    const Allocation* owner = allocation_near(data);
    return owner && data >= owner->data && data < owner->data + owner->bytes ? owner->data + owner->bytes - data : 0;
}

// The vendor's form, which people's scripts parse.
std::string heading(const void* data, DType type, uint32_t count, uint32_t label) {
    static const char* const kTypes[] = {
        "int8",   "uint8",         "int16",       "uint16",      "int32",    "uint32",      "int64",
        "uint64", "int4",          "complex32",   "complex64",   "float16",  "bfloat16",    "float32",
        "double", "float8_e4m3fn", "float8_e5m2", "float8_e8m0", "hifloat8", "float4_e2m1", "float4_e1m2"};
    static const char* const kSpaces[] = {"UB", "L1", "L0A", "L0B", "L0C", "BIAS", "FIXBUF", "SSBUF", "GM", "REG"};
    const Space space = locate(data);
    return format("DumpTensor: desc=%u, addr=0x%x, data_type=%s, position=%s, dump_size=%u\n", label,
                  space < Space::GM ? offset_of(data) : 0, kTypes[static_cast<int>(type)],
                  kSpaces[static_cast<int>(space)], count);
}

}  // namespace

int print(const char* pattern, std::initializer_list<Printed> arguments) {
    std::string text;
    const Printed* next = arguments.begin();
    for (const char* at = pattern; *at; ++at) {
        if (*at != '%' || at[1] == '%') {
            text += *at;
            at += *at == '%';
            continue;
        }
        std::string specification = "%";
        for (++at; *at && std::strchr("-+ #0123456789.*hlzjtL", *at); ++at) {
            if (*at == '*' && next != arguments.end())
                specification += std::to_string(static_cast<int32_t>(next++->bits));
            if (!std::strchr("*hlzjtL", *at)) specification += *at;
        }
        if (!*at || next == arguments.end()) break;
        text += formatted(specification, *at, *next++);
    }
    return std::fwrite(text.data(), 1, text.size(), stdout);
}

void fail_assertion() {
    std::fflush(stdout);
    std::abort();
}

void dump(const void* data, DType type, uint32_t count, uint32_t label, const uint32_t* shape, uint32_t dims) {
    const auto* bytes = static_cast<const uint8_t*>(data);
    if (uint64_t{count} * size_of(type) > bytes_from(bytes)) {
        fatal(Rule::OutOfBounds, "%u elements from %s run past the end of that memory", count, describe(data).c_str());
    }
    if (in_arena(data)) barrier(Pipe::All);  // As the vendor's dump does, which is why one can hide a race.
    std::string text = heading(data, type, count, label);
    if (dims == 0) shape = &count, dims = 1;
    uint64_t total = 1;
    for (uint32_t dim = 0; dim < dims; ++dim) total *= shape[dim];
    // The number of dimensions that start anew at an index.
    const auto edges = [&](uint64_t index) {
        uint32_t found = 0;
        for (; found < dims && index % shape[dims - 1 - found] == 0; ++found) index /= shape[dims - 1 - found];
        return found;
    };
    for (uint64_t index = 0; index < total; ++index) {
        text.append(edges(index), '[');
        text += index < count ? element(bytes + index * size_of(type), type) : "-";
        text.append(edges(index + 1), ']');
        text += index + 1 == total ? "\n" : edges(index + 1) ? ",\n" : ",";
    }
    std::fwrite(text.data(), 1, text.size(), stdout);
}

}  // namespace npuemu
