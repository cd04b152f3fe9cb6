// Sorting and merging of records: a score with its index, in eight bytes.
#pragma once

#include "npuemu/api/vector_types.h"

namespace AscendC {

constexpr int32_t MRG_SORT_ELEMENT_LEN = npuemu::vec::kMergedLists;

struct MrgSort4Info {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[], bool stopsEarly, uint16_t valid, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stopsEarly),
          validBit(valid),
          repeatTimes(repeats) {}

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() {}
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                   const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth) {}

    LocalTensor<T> src1, src2, src3, src4;
};

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<uint32_t>& src1,
            const int32_t repeatTime) {
    using namespace npuemu::vec;
    sort_records("Sort32", lanes(dst), lanes(src0), lanes(src1), repeatTime);
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& index,
          LocalTensor<T>& tmp, const int32_t repeatTime) {
    using namespace npuemu::vec;
    sort_records("Sort", lanes(dst), lanes(concat), lanes(index), repeatTime, isFullSort ? lanes(tmp) : Vector{});
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params) {
    using namespace npuemu::vec;
    const uint16_t* lengths = params.elementLengths;
    merge_records(lanes(dst), {{lanes(src.src1), lanes(src.src2), lanes(src.src3), lanes(src.src4)},
                               {lengths[0], lengths[1], lengths[2], lengths[3]},
                               params.validBit,
                               params.repeatTimes,
                               params.ifExhaustedSuspension});
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& sortList, const uint16_t elementCountList[4],
             uint32_t sortedNum[4], uint16_t validBit, const int32_t repeatTime) {
    MrgSort(dst, sortList, MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime));
    for (int list = 0; list < MRG_SORT_ELEMENT_LEN && isExhaustedSuspension; ++list) {
        sortedNum[list] = npuemu::vec::records_merged(list);
    }
}

inline void GetMrgSortResult(uint16_t& mrgSortList1, uint16_t& mrgSortList2, uint16_t& mrgSortList3,
                             uint16_t& mrgSortList4) {
    mrgSortList1 = npuemu::vec::records_merged(0);
    mrgSortList2 = npuemu::vec::records_merged(1);
    mrgSortList3 = npuemu::vec::records_merged(2);
    mrgSortList4 = npuemu::vec::records_merged(3);
}

// On these chips scores need no preparation.
template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& /* tmp */,
            const int32_t /* repeatTime */) {
    concat = src;
}

template <typename T>
void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex, const LocalTensor<T>& sorted,
             const int32_t repeatTime) {
    using namespace npuemu::vec;
    split_records(lanes(dstValue), lanes(dstIndex), lanes(sorted), repeatTime);
}

template <typename T>
uint32_t GetSortLen(const uint32_t elemCount) {
    return elemCount * (npuemu::vec::kRecordBytes / sizeof(npuemu::vec::ElementOf<T>));
}

template <typename T>
uint32_t GetSortOffset(const uint32_t elemOffset) {
    return GetSortLen<T>(elemOffset);
}

// ---- Region proposals, which only earlier chips sort ----

#define NPUEMU_DROPPED(Name, remedy, ...)           \
    template <typename T>                           \
    void Name(const LocalTensor<T>&, __VA_ARGS__) { \
        npuemu::vec::refuse(#Name, remedy);         \
    }
NPUEMU_DROPPED(RpSort16, "Use Sort32", const LocalTensor<T>&, int32_t)
NPUEMU_DROPPED(MrgSort4, "Use MrgSort", const MrgSortSrcList<T>&, const MrgSort4Info&)
NPUEMU_DROPPED(ProposalConcat, "Sort32 takes scores and indices as they are", const LocalTensor<T>&, int32_t, int32_t)
NPUEMU_DROPPED(ProposalExtract, "Use Extract", const LocalTensor<T>&, int32_t, int32_t)
#undef NPUEMU_DROPPED

}  // namespace AscendC
