// The logging and checking macros of the vendor's operator libraries.
#pragma once

#include "base/alog_pub.h"
#include "register/op_impl_registry.h"

// As with the toolkit's default level, the arguments of a message below an error are not evaluated.
#define OpLogSub(module, level, op, ...)                                 \
    do {                                                                 \
        if ((level) == DLOG_ERROR) ::npuemu::op::log_error(__VA_ARGS__); \
    } while (0)

#define OP_LOGD(op, ...) OpLogSub(OP, DLOG_DEBUG, op, __VA_ARGS__)
#define OP_LOGI(op, ...) OpLogSub(OP, DLOG_INFO, op, __VA_ARGS__)
#define OP_LOGW(op, ...) OpLogSub(OP, DLOG_WARN, op, __VA_ARGS__)
#define OP_LOGE(op, ...) OpLogSub(OP, DLOG_ERROR, op, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(op, ...) OpLogSub(OP, DLOG_ERROR, op, __VA_ARGS__)

#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) {                   \
            log;                           \
            leave;                         \
        }                                  \
    } while (0)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

namespace Ops::Base {

std::string ToString(ge::DataType dtype);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);

}  // namespace Ops::Base
