// A tensor's `address_`, which is no part of the API, and which production kernels read and assign.
#pragma once

#include "npuemu/dialect.h"

namespace AscendC {

using TBufHandle = uint8_t*;
using TTagType = int32_t;

struct TBuffAddr {
    uint32_t dataLen = 0, bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0;
};

}  // namespace AscendC

namespace npuemu {

// npuemu/extensions.py turns each use of a local tensor's into one of these.
template <typename Tensor>
struct AddressView {
    template <auto Member>
    struct Field {
        using Value = std::remove_reference_t<decltype(AscendC::TBuffAddr().*Member)>;

        operator Value() const { return tensor.whole_address_().*Member; }
        // So that `static_cast<TPosition>(logicPos)` works.
        template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
        explicit operator Enum() const {
            return static_cast<Enum>(static_cast<Value>(*this));
        }
        void operator=(Value value) {
            AscendC::TBuffAddr address = tensor.whole_address_();
            address.*Member = value;
            tensor.move_to_(address);
        }
        void operator=(const Field& other) { *this = static_cast<Value>(other); }
        void operator+=(int64_t step) { *this = *this + step; }

        Tensor& tensor;
    };

    Field<&AscendC::TBuffAddr::dataLen> dataLen;
    Field<&AscendC::TBuffAddr::bufferAddr> bufferAddr;
    Field<&AscendC::TBuffAddr::bufferHandle> bufferHandle;
    Field<&AscendC::TBuffAddr::logicPos> logicPos;
};

// A global tensor's lies over the first two fields of its operand.
template <typename T>
struct GlobalAddress {
    operator T*() const { return data; }
    void operator=(T* address) { data = begin = address; }

    T *data, *begin;
};

}  // namespace npuemu
