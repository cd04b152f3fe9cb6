// Holds a launcher's buffers on the oracle. launched.py is the other side.
//
// A tensor's argument is "-" (a null pointer) or its name. Its data is read from NAME.in, and written to NAME.out.
#pragma once

#include <cuda_runtime.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace port_driver {

constexpr int kRefused = 1, kFailed = 69;
constexpr size_t kGuardBytes = 1 << 20;

inline void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "the oracle's driver could not %s\n", what);
    std::_Exit(kFailed);
}

class Buffer {
public:
    Buffer(const char* name, bool on_host) : name_(name), on_host_(on_host) {
        if (std::strcmp(name, "-") == 0) return;
        std::FILE* file = open("in", "rb");
        std::fseek(file, 0, SEEK_END);
        bytes_ = std::ftell(file);
        std::rewind(file);
        // It ends where a page that cannot be touched begins, so a copy of too many bytes does not go unseen.
        const size_t room = (bytes_ / kGuardBytes + 1) * kGuardBytes;
        char* pages =
            static_cast<char*>(mmap(nullptr, room + kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        require(pages != MAP_FAILED && mprotect(pages, room, PROT_READ | PROT_WRITE) == 0, "allocate a tensor");
        data_ = host_ = pages + room - bytes_;
        require(std::fread(host_, 1, bytes_, file) == bytes_ && std::fclose(file) == 0, "read a tensor");
        if (on_host) return;
        require(cudaMalloc(&data_, bytes_) == cudaSuccess, "allocate a tensor");
        if (bytes_) cudaMemcpy(data_, host_, bytes_, cudaMemcpyHostToDevice);
    }

    template <typename T>
    operator T*() const {
        return static_cast<T*>(data_);
    }

    void save() const {
        if (!host_) return;
        if (bytes_ && !on_host_) cudaMemcpy(host_, data_, bytes_, cudaMemcpyDeviceToHost);
        std::FILE* file = open("out", "wb");
        require(std::fwrite(host_, 1, bytes_, file) == bytes_ && std::fclose(file) == 0, "write a tensor");
    }

private:
    std::FILE* open(const char* suffix, const char* mode) const {
        char path[512];
        std::snprintf(path, sizeof(path), "%s.%s", name_, suffix);
        std::FILE* file = std::fopen(path, mode);
        require(file, "open a tensor's file");
        return file;
    }

    const char* name_;
    bool on_host_;
    size_t bytes_ = 0;
    void *host_ = nullptr, *data_ = nullptr;
};

inline void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "\nCUDA refuses the call: %s\n", cudaGetErrorString(status));
    std::exit(kRefused);
}

}  // namespace port_driver
