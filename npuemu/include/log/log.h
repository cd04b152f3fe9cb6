// The logging and checking macros of the vendor's operator libraries.
#pragma once

#include "base/alog_pub.h"
#include "register/op_impl_registry.h"

// As with the toolkit's default level, the arguments of a message below an error are not evaluated.
#define OpLogSub(module, level, name, ...)                               \
    do {                                                                 \
        if ((level) == DLOG_ERROR) ::npuemu::op::log_error(__VA_ARGS__); \
    } while (0)

#define OP_LOGD(name, ...) OpLogSub(OP, DLOG_DEBUG, name, __VA_ARGS__)
#define OP_LOGI(name, ...) OpLogSub(OP, DLOG_INFO, name, __VA_ARGS__)
#define OP_LOGW(name, ...) OpLogSub(OP, DLOG_WARN, name, __VA_ARGS__)
#define OP_LOGE(name, ...) OpLogSub(OP, DLOG_ERROR, name, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(name, ...) OpLogSub(OP, DLOG_ERROR, name, __VA_ARGS__)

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
