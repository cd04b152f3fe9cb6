// The toolkit's log. Only errors are kept, as the reason for which an operator refuses a case.
#pragma once

#include <cstdint>

enum { OP = 63 };

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_EVENT 16
#define DLOG_TYPE_DEBUG 0

namespace npuemu::op {

void log_error(const char* format, ...);
inline void log_error() {}

}  // namespace npuemu::op

extern "C" void DlogFlush();

inline int32_t AlogCheckDebugLevel(uint32_t, int32_t level) { return level == DLOG_ERROR; }
inline int32_t CheckLogLevel(int32_t, int32_t level) { return level == DLOG_ERROR; }

#define AlogRecord(module, type, level, ...) ((level) == DLOG_ERROR ? ::npuemu::op::log_error(__VA_ARGS__) : void())
#define DlogRecord(module, level, ...) AlogRecord(module, DLOG_TYPE_DEBUG, level, __VA_ARGS__)
#define REPORT_INNER_ERR_MSG(code, ...) ::npuemu::op::log_error(__VA_ARGS__)
#define REPORT_INNER_ERROR(code, ...) ::npuemu::op::log_error(__VA_ARGS__)
#define REPORT_CALL_ERROR(code, ...) ::npuemu::op::log_error(__VA_ARGS__)
