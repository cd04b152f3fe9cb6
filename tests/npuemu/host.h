// The host side of a test kernel.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "acl/acl.h"

// Device memory that converts to any pointer. It is read back, as a result, when it goes out of scope.
class Device {
public:
    // Zeroes, or memory that is never written.
    explicit Device(size_t bytes, bool zeroed = true) : bytes_(bytes) {
        aclrtMalloc(&data_, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
        if (zeroed) aclrtMemset(data_, bytes, 0, bytes);
    }

    // The content of a file that the test wrote. The file gets the final content.
    explicit Device(const char* file) : Device(size_of(file)) {
        file_ = file;
        transfer("rb");
    }

    Device(const Device&) = delete;

    ~Device() {
        transfer("wb");
        aclrtFree(data_);
    }

    template <typename T>
    operator T*() const {
        return static_cast<T*>(data_);
    }

private:
    static size_t size_of(const char* file) {
        FILE* stream = std::fopen(file, "rb");
        if (!stream) std::exit(EXIT_FAILURE);
        std::fseek(stream, 0, SEEK_END);
        const size_t bytes = std::ftell(stream);
        std::fclose(stream);
        return bytes;
    }

    void transfer(const char* mode) {
        void* host = std::malloc(bytes_);
        FILE* stream = file_ ? std::fopen(file_, mode) : nullptr;
        if (*mode == 'r') {
            if (std::fread(host, 1, bytes_, stream) != bytes_) std::exit(EXIT_FAILURE);
            aclrtMemcpy(data_, bytes_, host, bytes_, ACL_MEMCPY_HOST_TO_DEVICE);
        } else {
            aclrtMemcpy(host, bytes_, data_, bytes_, ACL_MEMCPY_DEVICE_TO_HOST);
            if (stream) std::fwrite(host, 1, bytes_, stream);
        }
        if (stream) std::fclose(stream);
        std::free(host);
    }

    void* data_ = nullptr;
    size_t bytes_;
    const char* file_ = nullptr;
};

// A program's arguments choose what it does, so that one build serves many tests.
inline int argument(int argc, char** argv, int index) { return index < argc ? std::atoi(argv[index]) : 0; }

// The program's first argument, in a form that a kernel can take and compare: `if (choice == "no_wait")`.
struct Choice {
    Choice(int argc, char** argv) { std::strncpy(name, argc > 1 ? argv[1] : "", sizeof(name) - 1); }
    bool operator==(const char* other) const { return std::strcmp(name, other) == 0; }
    bool operator!=(const char* other) const { return !(*this == other); }
    char name[48] = {};
};
