// The products that a vector core asks for, and how their results come back.
#include "machine/cube.h"
#include "parts/matmul/client.h"

namespace npuemu::matmul {

// Where the cube core is to write what is meant for `target`.
Target Client::aim(const Target& target) {
    if (!is_in_ub(target.operand)) return target;
    if (target.atomic) fault(Rule::UnsupportedOnTarget, "enAtomic is only for a result in global memory");
    if (is_joint() && !has_ssbuf())
        fatal(Rule::UnsupportedOnTarget, "with IBSHARE on both A and B, C must go to global memory");
    if (!has_ssbuf()) return {stage(target.bytes), target.bytes, 0, target.sequential};
    link().ub_freed.signal(Pipe::V);
    return target;
}

Client::Work Client::after_ub_is_freed(const Target& target, Work work) {
    if (!is_in_ub(target.operand)) return work;
    Link* links[] = {&link(), is_joint() ? &running_block().mailboxes[1].links[index_] : nullptr};
    return [links, work = std::move(work)](Engine& engine) {
        for (Link* each : links) {
            if (each) each->ub_freed.await(Pipe::FIX, "a vector core to free its UB for Matmul's result");
        }
        work(engine);
    };
}

// Through the SSBuffer a result holds up only the pipe that would read it.
void Client::await_result(Pipe stalled) {
    link().done.await(has_ssbuf() ? stalled : Pipe::S,
                      "a result of Matmul. An asynchronous call reports one only if it is told that a wait follows");
}

void Client::wait() { await_result(kind.c.space == Space::UB ? Pipe::V : Pipe::MTE2); }

void Client::copy_back(const Target& target, const Operand& from, int64_t bytes) {
    move(Pipe::MTE2, target.operand, from, bytes / kBlockBytes * kBlockBytes);
}

void Client::collect(const Target& target, const Target& aimed) {
    await_result(is_in_ub(target.operand) ? Pipe::V : Pipe::MTE2);
    if (aimed.operand.data == target.operand.data) return;
    copy_back(target, aimed.operand, target.bytes);
    order(Pipe::MTE2, Pipe::V);
}

bool Client::iterate(bool sync, bool accumulate, const Operand& l0c) {
    if (l0c.data || config.enableMixDualMaster || (is_joint() && !has_ssbuf()))
        fatal(Rule::UnsupportedOnTarget, l0c.data
                                             ? "a C in CO1 needs ASCENDC_CUBE_ONLY"
                                             : "with IBSHARE on both A and B, or enableMixDualMaster, call IterateAll");
    if (!job.is_fresh) {
        if (!walk_.next()) return false;
        if (!is_async_) send([=](Engine& engine) { engine.iterate(true, accumulate, {}); });
        return true;
    }
    require_tiling();
    walk_ = Walk(kind, tiling, job);
    walk_.next();
    is_async_ = !sync;
    if (is_async_ && !workspace.data && !has_ssbuf())
        fatal(Rule::Uninitialized, "an asynchronous Iterate keeps its results in a workspace. Call SetWorkspace first");
    if (!is_async_ || !workspace.data)
        return start(ITERATE_MODE_NORMAL, [=](Engine& engine) { engine.iterate(true, accumulate, {}); }), true;
    const int64_t bytes = bytes_of(kind.c.type, tiling.baseM * tiling.baseN);
    start(ITERATE_MODE_NORMAL, [=, first = workspace, report = reporter()](Engine& engine) {
        int64_t count = 0;
        while (engine.iterate(true, accumulate, {})) {
            engine.fetch({advanced(first, count * bytes), 0, 0, true}, true);
            if (++count <= kSignalledOneByOne) report();
        }
        if (count > kSignalledOneByOne) report();
        engine.end();
    });
    return true;
}

Operand Client::next_tile(Pipe stalled) {
    if (!is_async_ || !workspace.data)
        fatal(Rule::Uninitialized, "this form reads the workspace, so it needs SetWorkspace and Iterate<false> first");
    if (taken_ <= kSignalledOneByOne) await_result(stalled);
    return advanced(workspace, taken_++ * bytes_of(kind.c.type, tiling.baseM * tiling.baseN));
}

// The card copies as much as the tensor holds. What lies past the block is left out here, since no result uses it.
void Client::copy_tile(const Target& target, const Operand& from) {
    const int64_t width = size_of(kind.c.type), row = tiling.singleCoreN * width, padded = round_up(row, kBlockBytes);
    if (kind.c.format != CubeFormat::ND_ALIGN || chip().is_a5())
        return copy_back(target, from, std::min<int64_t>(target.bytes, tiling.baseM * tiling.baseN * width));
    fill(Pipe::MTE2, target.operand, 0, 1, tiling.singleCoreM * padded);
    move(Pipe::MTE2, target.operand, from, row, {{tiling.singleCoreM, padded, row}});
}

void Client::fetch(const Target& target, bool sync) {
    if (!config.enableGetTensorC) fatal(Rule::UnsupportedOnTarget, "the config does not set enableGetTensorC");
    if (is_async_ && workspace.data) {
        if (!is_in_ub(target.operand))
            fatal(Rule::UnsupportedOnTarget,
                  "after Iterate<false> the results are in the workspace, and can go only to UB");
        copy_tile(target, next_tile(Pipe::MTE2));
        return order(Pipe::MTE2, Pipe::V);
    }
    const bool waits = sync || is_async_ || is_in_ub(target.operand);
    const Target aimed = aim(target);
    send(after_ub_is_freed(aimed, [=, goes_on = is_async_, report = reporter()](Engine& engine) {
        engine.fetch(aimed, true);
        if (waits) report();
        if (goes_on) engine.iterate(true, false, {});
    }));
    if (waits) collect(target, aimed);
}

void Client::iterate_all(const Target& target, Completion completion, bool pretend) {
    const bool is_shared = kind.inputs[kA].shared || kind.inputs[kB].shared;
    if (pretend && !is_shared) fault(Rule::UnsupportedOnTarget, "fakeMsg is only for a Matmul with IBSHARE");
    if (is_in_ub(target.operand) && completion != Completion::Now && !has_ssbuf())
        fatal(Rule::UnsupportedOnTarget, "an asynchronous IterateAll cannot write to UB");
    const Target aimed = aim(target);
    is_async_ = completion != Completion::Now;
    walk_ = {};
    if (config.enableMixDualMaster) {
        if (!has_ssbuf() || kind.inputs[kA].from_ub || kind.inputs[kB].from_ub || kind.inputs[kBias].from_ub)
            link().l1_filled.signal(Pipe::MTE3);
    } else {
        start(ITERATE_MODE_ALL,
              after_ub_is_freed(aimed,
                                [=, report = reporter()](Engine& engine) {
                                    if (!pretend) engine.iterate_all(aimed, completion, false);
                                    if (pretend || completion != Completion::Unreported) report();
                                    engine.end();
                                }),
              pretend);
    }
    if (completion == Completion::Now) collect(target, aimed);
}

void Client::iterate_batch(const Target& target, const Batches& batches, Completion completion) {
    if (is_joint() || config.enableMixDualMaster || (is_in_ub(target.operand) && completion != Completion::Now))
        fatal(Rule::UnsupportedOnTarget,
              "a batch cannot go with IBSHARE on both sides, enableMixDualMaster, or an asynchronous write to UB");
    check_batches(*this, target, batches);
    const Target aimed = aim(target);
    is_async_ = completion != Completion::Now;
    start(ITERATE_MODE_BATCH, after_ub_is_freed(aimed, [=, report = reporter()](Engine& engine) {
              engine.iterate_batch(aimed, batches, completion);
              if (completion != Completion::Unreported) report();
              engine.end();
          }));
    if (completion == Completion::Now) collect(target, aimed);
}

void Client::iterate_batches(int64_t loops, const Target& target, const Batches& batches, Completion completion) {
    if (!config.isNBatch)
        return fault(Rule::UnsupportedOnTarget, "the config does not set isNBatch, so the card drops this call");
    if (!workspace.data) fatal(Rule::Uninitialized, "IterateNBatch writes to a workspace. Call SetWorkspace first");
    check_batches(*this, target, batches);
    is_async_ = completion != Completion::Now;
    start(ITERATE_MODE_N_BATCH, [=, first = workspace, report = reporter()](Engine& engine) {
        const Job all = engine.job;
        const int64_t results = results_in_batch(engine.tiling, batches.a, batches.b);
        const int64_t bias_bytes = bytes_of(engine.kind.inputs[kBias].type, results * engine.tiling.CLayoutInfoS2);
        for (int64_t loop = 0; loop < loops; ++loop) {
            engine.job = all;
            engine.job.inputs[kA].operand.data += batch_offset(engine, kA, loop * batches.a);
            engine.job.inputs[kB].operand.data += batch_offset(engine, kB, loop * batches.b);
            engine.job.inputs[kBias].operand.data += loop * bias_bytes;
            const Operand c = advanced(first, batch_offset(engine, kRoles, loop * results));
            engine.iterate_batch({c, 0, target.atomic, target.sequential}, batches, completion);
            if (completion == Completion::Unreported && loop < kSignalledOneByOne) report();
        }
        if (completion != Completion::Unreported || loops > kSignalledOneByOne) report();
        engine.end();
    });
    if (completion == Completion::Now) await_result(Pipe::MTE2);
}

// In UB the matrices keep the pitch that they have in the workspace.
Operand Client::next_batch(int64_t a, int64_t b, int64_t& elements, const Target* into) {
    if (!is_async_ || !workspace.data)
        fatal(Rule::Uninitialized, "this needs SetWorkspace and IterateNBatch<false> first");
    if (taken_ <= kSignalledOneByOne) await_result(Pipe::MTE2);
    elements = std::max(a, b) * tiling.singleCoreM * tiling.singleCoreN;
    if (!into) return advanced(workspace, bytes_of(kind.c.type, taken_++ * elements));
    const int64_t results = results_in_batch(tiling, a, b);
    const Operand first = advanced(workspace, batch_offset(*this, kRoles, taken_++ * results));
    const int64_t row =
        round_up(bytes_of(kind.c.type, tiling.singleCoreN), kind.c.format == CubeFormat::ND_ALIGN ? kBlockBytes : 1);
    const int64_t pitch =
        kind.c.layout == LayoutMode::BNGS1S2 ? results * row : bytes_of(kind.c.type, result_row(*this));
    move(Pipe::MTE2, into->operand, first, results * row, {{tiling.singleCoreM, pitch, pitch}});
    order(Pipe::MTE2, Pipe::V);
    return first;
}

}  // namespace npuemu::matmul
