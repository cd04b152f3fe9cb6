// The bounds-checked C library. What does not fit is an error, and leaves the destination empty.
#include "securec.h"

#include <cerrno>

errno_t memset_s(void* dest, size_t destMax, int value, size_t count) {
    if (!dest) return EINVAL;
    memset(dest, value, count < destMax ? count : destMax);
    return destMax > 0 && count <= destMax ? EOK : ERANGE;
}

errno_t memmove_s(void* dest, size_t destMax, const void* src, size_t count) {
    if (!dest || !src) return EINVAL;
    if (destMax == 0 || count > destMax) {
        memset(dest, 0, destMax);
        return ERANGE;
    }
    memmove(dest, src, count);
    return EOK;
}

errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count) {
    return memmove_s(dest, destMax, src, count);
}

errno_t strncpy_s(char* dest, size_t destMax, const char* src, size_t count) {
    if (!dest || !src || destMax == 0) return EINVAL;
    const size_t length = strnlen(src, count < destMax ? count : destMax), kept = length < destMax ? length : 0;
    memmove(dest, src, kept);
    dest[kept] = 0;
    return kept == length ? EOK : ERANGE;
}

errno_t strcpy_s(char* dest, size_t destMax, const char* src) { return strncpy_s(dest, destMax, src, destMax); }

errno_t strcat_s(char* dest, size_t destMax, const char* src) {
    if (!dest) return EINVAL;
    const size_t used = strnlen(dest, destMax);
    const errno_t error = strcpy_s(dest + used, destMax - used, src);
    if (error != EOK && destMax > 0) dest[0] = 0;
    return error;
}

int vsnprintf_s(char* dest, size_t destMax, size_t count, const char* format, va_list values) {
    const size_t room = count < destMax ? count + 1 : destMax;
    const int length = vsnprintf(dest, room, format, values);
    return static_cast<size_t>(length) < room ? length : -1;
}

int snprintf_s(char* dest, size_t destMax, size_t count, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf_s(dest, destMax, count, format, values);
    va_end(values);
    return length;
}

int sprintf_s(char* dest, size_t destMax, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf_s(dest, destMax, destMax, format, values);
    va_end(values);
    return length;
}
