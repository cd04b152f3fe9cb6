// Matmul on a vector core. It keeps the settings, and posts them with each product.
#pragma once

#include "parts/matmul/service.h"

namespace npuemu::matmul {

inline bool is_in_ub(const Operand& operand) { return operand.data && operand.space() == Space::UB; }

class Client : public Performer {
public:
    using Performer::Performer;

    void enrol(const TCubeTiling* given, uint32_t index) override;
    void init(const TCubeTiling* given) override;
    bool iterate(bool sync, bool accumulate, const Operand& l0c) override;
    void fetch(const Target& target, bool sync) override;
    void iterate_all(const Target& target, Completion completion, bool pretend) override;
    void iterate_batch(const Target& target, const Batches& batches, Completion completion) override;
    void end() override;
    void set_hf32(bool on, int32_t rounding) override;
    void wait() override;
    void on_setting(Role role) override;
    void on_message() override;

    void iterate_batches(int64_t loops, const Target& target, const Batches& batches, Completion completion);

    // The results of an asynchronous call, in the workspace.
    Operand next_tile(Pipe stalled);
    Operand next_batch(int64_t a, int64_t b, int64_t& elements, const Target* into);
    void copy_tile(const Target& target, const Operand& from);
    void copy_back(const Target& target, const Operand& from, int64_t bytes);

    bool has_ssbuf() const { return running_block().has_ssbuf; }

private:
    using Work = std::function<void(Engine&)>;
    // Tells the client, or both of them if they act together, that FIX has finished.
    using Report = std::function<void()>;

    Link& link() const;
    Report reporter() const;
    void send(Work work, bool alternates = false);
    void start(IterateMode mode, Work work, bool pretend = false);
    void bring_from_ub(const Job& sent);
    Operand stage(int64_t bytes);
    Target aim(const Target& target);
    Work after_ub_is_freed(const Target& target, Work work);
    void collect(const Target& target, const Target& aimed);
    void await_result(Pipe stalled);

    uint32_t index_ = kMostObjects;
    uint32_t unsent_ = 0, lost_ = 0;  // A bit for each role, and one for the shape.
    Walk walk_;
    bool is_async_ = false;
    int64_t taken_ = 0;
};

}  // namespace npuemu::matmul
