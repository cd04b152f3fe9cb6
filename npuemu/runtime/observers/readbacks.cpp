// NPUEMU_READBACKS names a folder. Its file `read` gets every copy to the host, `sizes` the size of each allocation,
// and a file of that allocation's number what kernels left in it. Bytes that were never written are saved as zero.
//
// NPUEMU_LAST_READBACK is the count of bytes after which the program is known to read nothing more.
#include "observers/readbacks.h"

#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "machine/events.h"
#include "machine/marks.h"
#include "machine/report.h"

namespace npuemu {
namespace {

const char* const folder = std::getenv("NPUEMU_READBACKS");
const char* const last = std::getenv("NPUEMU_LAST_READBACK");
uint64_t bytes_read = 0;
bool has_left_work_out = false;

void save(const std::string& name, const uint8_t* data, uint64_t bytes) {
    GlobalAccess open;
    std::string copy(reinterpret_cast<const char*>(data), bytes);
    const uint8_t* marks = marks_of(data);
    for (uint64_t at = 0; at < bytes; ++at) copy[at] = marks[at] == kNeverWritten ? 0 : copy[at];
    std::ofstream(std::string(folder) + "/" + name, std::ios::binary | std::ios::app) << copy;
}

class Finals : public Observer {
public:
    void add(const void* data, uint64_t bytes) {
        live_[data] = count_++;
        std::ofstream(std::string(folder) + "/sizes", std::ios::app) << bytes << '\n';
    }

private:
    void on_free(Allocation& allocation) override {
        const auto found = live_.find(allocation.data);
        if (found == live_.end()) return;
        if (allocation.kernel_bytes) save(std::to_string(found->second), allocation.data, allocation.bytes);
        live_.erase(found);
    }

    void on_exit() override {
        for (const auto& each : decltype(live_)(live_)) {
            if (Allocation* allocation = allocation_near(each.first)) on_free(*allocation);
        }
    }

    std::map<const void*, uint64_t> live_;
    uint64_t count_ = 0;
};

Finals* const finals = folder ? new Finals : nullptr;
const auto enrolment = finals ? std::make_optional<Enrolment>(finals) : std::nullopt;

}  // namespace

void note_allocation(const void* data, uint64_t bytes) {
    if (finals && data) finals->add(data, bytes);
}

void note_readback(const void* device, uint64_t bytes) {
    if (has_left_work_out) give_up("results", "the program reads results after launches that were left out");
    bytes_read += bytes;
    if (folder) save("read", static_cast<const uint8_t*>(device), bytes);
}

bool is_past_results() {
    if (!last || !bytes_read || bytes_read < std::strtoull(last, nullptr, 10)) return false;
    if (!has_left_work_out) Record("left out");
    return has_left_work_out = true;
}

}  // namespace npuemu
