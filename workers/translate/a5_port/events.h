// Events that can both be timed and be waited for.
// Provides: EventCreate EventDestroy EventRecord EventSynchronize EventElapsedTime StreamWaitEvent
// Provides: EVENT_DEFAULT EVENT_BLOCKING_SYNC EVENT_DISABLE_TIMING
#pragma once

#include "streams.h"

namespace A5Port {

constexpr unsigned EVENT_DEFAULT = 0;
constexpr unsigned EVENT_BLOCKING_SYNC = 1;
constexpr unsigned EVENT_DISABLE_TIMING = 2;

inline aclError EventCreate(aclrtEvent* event, unsigned flags = EVENT_DEFAULT) {
    if (const aclError status = Ready()) return status;
    const uint32_t timed = flags & EVENT_DISABLE_TIMING ? 0 : ACL_EVENT_TIME_LINE;
    return Note(aclrtCreateEventExWithFlag(event, ACL_EVENT_SYNC | timed));
}

inline aclError EventDestroy(aclrtEvent event) { return Note(aclrtDestroyEvent(event)); }

inline aclError EventRecord(aclrtEvent event, aclrtStream stream = nullptr) {
    return Note(aclrtRecordEvent(event, OnStream(stream)));
}

inline aclError EventSynchronize(aclrtEvent event) { return Note(aclrtSynchronizeEvent(event)); }

inline aclError EventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
    return Note(aclrtEventElapsedTime(milliseconds, start, end));
}

inline aclError StreamWaitEvent(aclrtStream stream, aclrtEvent event, unsigned /*flags*/ = 0) {
    return Note(aclrtStreamWaitEvent(OnStream(stream), event));
}

}  // namespace A5Port
