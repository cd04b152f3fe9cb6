// Flags, barriers and mutexes, within a core and across cores.
#pragma once

#include "npuemu/c_api/configs.h"

namespace npuemu::c_api {

inline Pipe one_pipe(pipe_t pipe) {
    if (pipe == PIPE_ALL) fatal(Rule::OutOfBounds, "PIPE_ALL is only for asc_sync_pipe. Name one pipe");
    return pipe_of(pipe);
}

// The other copy pipe and the vector pipe wait for `pipe`, by way of the flags of that `id`.
inline void finish_copies(Pipe pipe, Pipe other, int id) {
    for (Pipe waiting : {other, Pipe::V}) npuemu::set_flag(pipe, waiting, id);
    for (Pipe waiting : {other, Pipe::V}) npuemu::wait_flag(pipe, waiting, id);
    barrier(pipe);
}

inline void finish_pipe(pipe_t pipe) {
    if (pipe == PIPE_S) return fault(Rule::UnsupportedOnTarget, "the scalar pipe takes no barrier. Remove the call");
    pipe_barrier(pipe);
}

namespace calls {

// clang-format off
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_notify, (pipe_t pipe, pipe_t tpipe, int64_t id),
              npuemu::set_flag(one_pipe(pipe), one_pipe(tpipe), id))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_wait, (pipe_t pipe, pipe_t tpipe, int64_t id),
              npuemu::wait_flag(one_pipe(pipe), one_pipe(tpipe), id))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_pipe, (pipe_t pipe), finish_pipe(pipe))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync, (), barrier(Pipe::All))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_vec, (), barrier(Pipe::All))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_mte2, (int id), finish_copies(Pipe::MTE2, Pipe::MTE3, id))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_mte3, (int id), finish_copies(Pipe::MTE3, Pipe::MTE2, id))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_sync_data_barrier, (mem_dsb_t), barrier(Pipe::S))

#define NPUEMU_C_ACROSS(name, mode, ids)                                                                \
    NPUEMU_C_CALL(NPUEMU_PLAIN, Any, name##_arrive, (pipe_t pipe, int64_t flag_id),                     \
                  require_range("flag_id", flag_id, 0, ids - 1); signal_cores(mode, pipe_of(pipe), flag_id)) \
    NPUEMU_C_CALL(NPUEMU_PLAIN, Any, name##_wait, (pipe_t pipe, int64_t flag_id),                       \
                  require_range("flag_id", flag_id, 0, ids - 1); await_cores(mode, pipe_of(pipe), flag_id))
NPUEMU_C_ACROSS(asc_sync_inter, 0, 16)
NPUEMU_C_ACROSS(asc_sync_subblock, 1, 16)
NPUEMU_C_ACROSS(asc_sync_block, 2, 16)

#if __NPU_ARCH__ == 3510
NPUEMU_C_ACROSS(asc_sync_intra, 4, 32)

#define NPUEMU_C_MUTEX(name, operation)                                                                           \
    NPUEMU_C_CALL(NPUEMU_PLAIN, Any, name, (pipe_t pipe, uint32_t mutex_id, ascMutexExecuteMode mode = ASC_LOCK_BLOCK), \
                  if (mode != ASC_LOCK_BLOCK) not_modelled("ASC_LOCK_NON_BLOCK");                                 \
                  operation(one_pipe(pipe), mutex_id))
NPUEMU_C_MUTEX(asc_lock, lock)
NPUEMU_C_MUTEX(asc_unlock, unlock)
#undef NPUEMU_C_MUTEX
#endif
#undef NPUEMU_C_ACROSS
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
