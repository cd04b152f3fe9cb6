// The compiler's enumerations that both its built-ins and the C API take.
//
// Provides: cache_line_t dcci_dst_t mem_dsb_t ub_addr8_t
#pragma once

namespace npuemu::built_in {

enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };

#if __NPU_ARCH__ == 3510
// The earlier access, then the later. A leading V is the vector unit's, and its absence the scalar unit's.
enum MEM_TYPE { VV_ALL, VST_VLD, VLD_VST, VST_VST, VS_ALL, VST_LD, VLD_ST, VST_ST, SV_ALL, ST_VLD, LD_VST, ST_VST };
#endif

}  // namespace npuemu::built_in

using namespace npuemu::built_in;
