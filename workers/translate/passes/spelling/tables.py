"""CUDA's names, and what each becomes. A `{}` stands for the call's arguments."""

from collections.abc import Iterable

OURS = "A5Port::"
_ROUNDINGS = ("rn", "rz", "rd", "ru")
_TESTS = [test + unordered for test in ("eq", "ne", "lt", "le", "gt", "ge") for unordered in ("", "u")]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _each(names: Iterable[str], target: str) -> dict[str, str]:
    return dict.fromkeys(names, target)


TYPES = {
    **_each(words("__half nv_half __nv_half"), "half"),
    **_each(words("__half2 nv_half2 __nv_half2"), "half2"),
    **_each(words("__nv_bfloat16 nv_bfloat16"), "bfloat16_t"),
    **_each(words("__nv_bfloat162 nv_bfloat162"), "bfloat16x2_t"),
    "__nv_fp8_e4m3": "A5Port::Fp8E4M3",
    "__nv_fp8_e5m2": "A5Port::Fp8E5M2",
    "__nv_fp8_storage_t": "uint8_t",
}
PAIR_MAKERS = {"half2": "make_half2", "bfloat16x2_t": "make_bfloat162"}

# Each has a float form, with an `f` after its name.
MATHS = words(
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc "
    "erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp "
    "lgamma llrint llround log log10 log1p log2 logb lrint lround modf nearbyint nextafter norm3d norm4d normcdf "
    "normcdfinv pow rcbrt remainder remquo rhypot rint rnorm3d rnorm4d round rsqrt scalbln scalbn sin sincos sincospi "
    "sinh sinpi sqrt tan tanh tanpi tgamma trunc y0 y1 yn fdivide"
)
CLASSES = words("isnan isinf isfinite signbit")


def _narrow_intrinsics(word: str, kind: str) -> dict[str, str]:
    """`word` is how the names spell the type."""
    return {
        f"__{word}_as_ushort": "A5Port::BitCast<uint16_t>",
        f"__{word}_as_short": "A5Port::BitCast<int16_t>",
        f"__short_as_{word}": f"__ushort_as_{word}",
        **{f"__short2{word}_{mode}": f"__int2{word}_{mode}(static_cast<int16_t>({{}}))" for mode in _ROUNDINGS},
        **{f"__ushort2{word}_{mode}": f"__uint2{word}_{mode}(static_cast<uint16_t>({{}}))" for mode in _ROUNDINGS},
        **{f"__{word}2short_{mode}": f"A5Port::ToShort(__{word}2int_{mode}({{}}))" for mode in _ROUNDINGS},
        **{f"__{word}2ushort_{mode}": f"A5Port::ToUnsignedShort(__{word}2uint_{mode}({{}}))" for mode in _ROUNDINGS},
        **{
            f"CUDART_{name}_{kind}": f"ASCRT_{name}_{kind}"
            for name in words("INF NAN MIN_DENORM MAX_NORMAL NEG_ZERO ZERO ONE")
        },
    }


INTRINSICS = {
    "__syncthreads": "asc_syncthreads",
    "__syncthreads_count": "A5Port::SyncThreadsCount",
    "__syncthreads_and": "A5Port::SyncThreadsAnd",
    "__syncthreads_or": "A5Port::SyncThreadsOr",
    **_each(words("__threadfence __threadfence_system"), "asc_threadfence"),
    "__threadfence_block": "asc_threadfence_block",
    **{f"__{name}": f"asc_{name}" for name in ("activemask", "all", "any", "ballot")},
    "__isShared": "__isUbuf",
    "clock64": "clock",
    # Floats
    **{f"__{name}f": f"{name}f" for name in words("exp exp10 log log2 log10 sin cos tan tanh sincos pow")},
    "__fadd_rn": "A5Port::AddFloats",
    "__fsub_rn": "A5Port::SubtractFloats",
    "__fmul_rn": "A5Port::MultiplyFloats",
    "__fdiv_rn": "A5Port::DivideFloats",
    "__frcp_rn": "A5Port::Reciprocal",
    **_each(words("__fmaf_rn __fmaf_ieee_rn"), "fmaf"),
    "__fsqrt_rn": "sqrtf",
    "__frsqrt_rn": "rsqrtf",
    "__isnanf": "isnan",
    "__isinff": "isinf",
    "__finitef": "isfinite",
    "__signbitf": "signbit",
    **{
        f"CUDART_{name}_F": f"ASCRT_{name}_F"
        for name in words(
            "INF NAN MIN_DENORM MAX_NORMAL NEG_ZERO ZERO ONE SQRT_HALF SQRT_HALF_HI SQRT_HALF_LO SQRT_TWO THIRD PIO4 "
            "PIO2 3PIO4 2_OVER_PI SQRT_2_OVER_PI PI L2E L2T LG2 LGE LN2 LNT LNPI TWO_TO_M126 TWO_TO_126 NORM_HUGE "
            "TWO_TO_23 TWO_TO_24 TWO_TO_31 TWO_TO_32"
        )
    },
    # Integers
    "__dp4a": "A5Port::Dp4a",
    "__funnelshift_l": "A5Port::FunnelShiftLeft",
    "__funnelshift_r": "A5Port::FunnelShiftRight",
    **{f"__{name}ll": f"__{name}(static_cast<long long>({{}}))" for name in ("clz", "ffs")},
    **{f"__{name}ll": f"__{name}(static_cast<unsigned long long>({{}}))" for name in ("popc", "brev")},
    # 16-bit floats
    **{f"__h{name}2": f"__h{name}x2" for name in ("add", "sub", "mul", "fma", "abs", "neg", "max", "min", *_TESTS)},
    **{f"__hb{test}2": f"__hb{test}x2" for test in _TESTS},
    **{f"__h{test}2_mask": f"__h{test}x2_mask" for test in _TESTS},
    **{f"__h{name}2_nan": f"__h{name}x2_nan" for name in ("max", "min")},
    **{f"__h{name}_rn": f"__h{name}" for name in ("add", "sub", "mul")},
    **{f"__h{name}2_rn": f"__h{name}x2" for name in ("add", "sub", "mul")},
    **{f"__h{name}_sat": f"A5Port::Saturate(__h{name}({{}}))" for name in ("add", "sub", "mul", "fma")},
    **{f"__h{name}2_sat": f"A5Port::SaturatePair(__h{name}x2({{}}))" for name in ("add", "sub", "mul", "fma")},
    "__hfma2_relu": "__hfmax2_relu",
    "__h2div": "__hdivx2",
    "__hisnan2": "__isnanx2",
    "__hisinf": "A5Port::InfinitySign",
    **{f"{name}_approx": name for name in ("htanh", "h2tanh")},
    "__half2half2": "A5Port::BothHalves",
    "__float2half2_rn": "A5Port::BothHalves(__float2half({}))",
    "__half22float2": "A5Port::UnpackPair<float2>",
    **_narrow_intrinsics("half", "FP16"),
    **_narrow_intrinsics("bfloat16", "BF16"),
}

# Where the port's float2 is our own struct.
WITH_OUR_FLOAT2 = {
    **_each(words("__half22float2 __bfloat1622float2"), "A5Port::UnpackPair<A5Port::Float2>"),
    "__float22half2_rn": "A5Port::PackPair<half2>",
    "__float22bfloat162_rn": "A5Port::PackPair<bfloat16x2_t>",
}

# CUDA has these on the host too, and the vendor has not.
ON_HOST = {
    **_each(words("__float2half __float2half_rn __double2half __int2half_rn"), "A5Port::Convert<half>"),
    **_each(words("__float2bfloat16 __float2bfloat16_rn __double2bfloat16"), "A5Port::Convert<bfloat16_t>"),
    **_each(words("__half2float __bfloat162float"), "A5Port::Convert<float>"),
    "__ushort_as_half": "A5Port::BitCast<half>(static_cast<uint16_t>({}))",
    "__ushort_as_bfloat16": "A5Port::BitCast<bfloat16_t>(static_cast<uint16_t>({}))",
    "rsqrtf": "A5Port::Rsqrt",
    "CUDART_PI": "M_PI",
}

ON_DEVICE = {
    **{name: f"{name}f" for name in MATHS},
    "memcpy": "A5Port::CopyBytes",
    "memset": "A5Port::FillBytes",
}

# These only advise, so their arguments go too.
ADVICE = {
    "__nanosleep": "asc_nop()",
    **_each(words("__builtin_assume __assume __prof_trigger"), "static_cast<void>(0)"),
}

# A5 has each for three widths, so any other type of argument would fit none best.
BIT_COUNTS = {"__popc": "unsigned", "__brev": "unsigned", "__clz": "int", "__ffs": "int"}

# The first argument of these is a mask of lanes.
MASKED = {f"__{name}_sync": f"asc_{name}" for name in words("all any ballot reduce_add reduce_min reduce_max")}

# The vendor's function for the types that it has, and ours for any.
SHUFFLES = {
    f"__shfl{way}{masked}": (f"asc_shfl{way}", f"A5Port::Shfl{way[1:].title()}")
    for way in ("", "_up", "_down", "_xor")
    for masked in ("", "_sync")
}
GROUP_SHUFFLES = {f"shfl{way}": f"A5Port::GroupShfl{way[1:].title()}" for way in ("", "_up", "_down", "_xor")}
ATOMICS = {
    f"atomic{name}{scope}": (f"asc_atomic_{name.lower()}", f"A5Port::Atomic{name.title()}")
    for name in words("Add Sub Exch Min Max Inc Dec CAS And Or Xor")
    for scope in ("", "_block", "_system")
}
HINTS = {
    **dict.fromkeys(words("__ldg __ldca __ldcs __ldlu"), ("asc_ldca", "A5Port::LoadCached")),
    **dict.fromkeys(words("__ldcg __ldcv"), ("asc_ldcg", "A5Port::LoadFresh")),
    **dict.fromkeys(words("__stcg __stcs"), ("asc_stcg", "A5Port::StoreUncached")),
    **dict.fromkeys(words("__stwb __stwt"), ("asc_stwt", "A5Port::StoreCached")),
}

# overloads.h has CUDA's own forms of these.
OVERLOADED = words(
    "min max abs fabs fmin fmax floor ceil round sqrt rsqrt exp log pow sin cos tanh "
    "atomicAdd atomicSub atomicExch atomicMin atomicMax atomicAnd atomicOr atomicXor atomicCAS"
)

# Members of cooperative_groups, of cub, and of std in device code.
GROUPS_KEPT = words(
    "thread_group thread_block thread_block_tile coalesced_group this_thread_block coalesced_threads tiled_partition "
    "binary_partition"
)
GROUPS = {
    "reduce": "A5Port::GroupReduce",
    "inclusive_scan": "A5Port::GroupInclusiveScan",
    "exclusive_scan": "A5Port::GroupExclusiveScan",
    "plus": "A5Port::Plus",
    "less": "A5Port::Lesser",
    "greater": "A5Port::Greater",
    **{f"bit_{name}": f"A5Port::Bit{name.title()}" for name in ("and", "or", "xor")},
}
GROUP_MEMBERS = {"sync": "sync", "synchronize": "sync", "thread_rank": "thread_rank", "group_size": "size"}
CUB = {
    **{
        name: OURS + name
        for name in words(
            "WarpReduce BlockReduce WarpScan BlockScan KeyValuePair ArgMax ArgMin BlockReduceAlgorithm "
            "BLOCK_REDUCE_WARP_REDUCTIONS BLOCK_REDUCE_RAKING BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY "
            "BlockScanAlgorithm BLOCK_SCAN_RAKING BLOCK_SCAN_RAKING_MEMOIZE BLOCK_SCAN_WARP_SCANS"
        )
    },
    "Sum": "A5Port::Plus<>",
    "Max": "A5Port::Greater<>",
    "Min": "A5Port::Lesser<>",
    "LaneId": "laneid",
}
STANDARD = {
    **ON_DEVICE,
    **{name: name for name in (*CLASSES, *(f"{name}f" for name in MATHS), "printf", "labs", "llabs")},
    "min": "A5Port::Smaller",
    "max": "A5Port::Larger",
    "abs": "A5Port::Abs",
    "clamp": "A5Port::Clamp",
    "swap": "A5Port::Swap",
    "numeric_limits": "A5Port::NumericLimits",
    "plus": "A5Port::Plus",
}
LIBCUDA = {"maximum": "A5Port::Greater", "minimum": "A5Port::Lesser"}
