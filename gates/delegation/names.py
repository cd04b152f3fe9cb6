"""What a name tells: ready-made operators, uses of a tensor that compute nothing, and the parts that code plays."""

import re
from functools import cache


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_ON_DEVICE = re.compile(
    r"aclnn(?!(Init|Finalize|Status|Tensor|Scalar)$)[A-Z]\w*|acl(op|blas|fft)[A-Z]\w*|EXEC_NPU_\w*CMD\w*"
    r"|EXEC_NPU_COMMAND|cublas[A-Z]\w*|(atb|AsdSip|l0op|op_api|acl_op|op_plugin)::.+"
    r"|at_npu::native::(custom_ops|NPUNative(OpApi)?Functions).*"
)
_ON_CPU = re.compile(
    r"(cblas|LAPACKE|dnnl|mkl|fftwf?)_\w+|[sdchz](gemm|gemv|axpy|dot|syrk|trsm)_?|(Eigen|arma|dnnl|xt|cv)::.+"
)
# What an operator's own aclnn interface does around its kernel.
_LAYOUT_STEP = re.compile(
    r".*::(Contiguous|ViewCopy|Cast|Reshape|ReFormat|TransData\w*|Transpose|(Uns|S)queezeNd|Pad\w*|Slice|BroadcastTo"
    r"|ZerosLike|Fill|TensorMove|npu_(format|dtype)_cast_?|get_npu_format)"
)
_OPERATOR_LIBRARY = re.compile(r"(.*/)?lib(opapi\w*|atb|acl_cblas|(open|c)?blas|lapack|mkl\w*)\.so[.\d]*")


@cache
def is_ready_made(name: str) -> bool:
    return is_vendor_operator(name) or bool(_ON_CPU.fullmatch(name))


@cache
def is_vendor_operator(name: str) -> bool:
    return bool(_ON_DEVICE.fullmatch(name)) and not _LAYOUT_STEP.fullmatch(name)


def is_operator_library(file: str) -> bool:
    return bool(_OPERATOR_LIBRARY.fullmatch(file))


# Methods and attributes that tell about a tensor, or mark it, without reading its elements.
METADATA = words("""
    shape size sizes sym_size sym_sizes sym_numel stride strides sym_strides dim ndim ndimension numel nelement
    element_size itemsize nbytes dtype scalar_type layout storage_offset sym_storage_offset defined requires_grad
    set_requires_grad grad_fn names name record_stream has_storage use_count toString get_npu_format get_storage_size
    key_set unsafeGetTensorImpl getIntrusivePtr suggest_memory_format dim_order _version has_names has_value
    register_hook retain_grad backward reset print __class__ __len__
""")
PLACEMENT = words("device get_device options")
ADDRESSES = words("data_ptr const_data_ptr mutable_data_ptr data accessor packed_accessor32 packed_accessor64")
# Views, casts and plain copies: the same values.
VIEWS = words("""
    view view_as reshape reshape_as flatten unflatten ravel squeeze squeeze_ unsqueeze unsqueeze_ permute transpose
    transpose_ t t_ T mT swapaxes swapdims movedim moveaxis expand expand_as expand_dims broadcast_to as_strided alias
    detach detach_ contiguous clone copy to _to_copy type type_as toType astype half float bfloat16 double int long
    short char byte bool npu cpu cuda numpy pin_memory storage untyped_storage resize_ resize_as_ atleast_1d atleast_2d
    atleast_3d npu_format_cast npu_format_cast_ npu_dtype_cast ascontiguousarray view_as_real view_as_complex
    requires_grad_ view_symint reshape_symint expand_symint share_memory_ to_dlpack from_dlpack
""")
SLICES = words("narrow select slice diagonal unfold index narrow_symint slice_symint")
SPLITS = words("split split_with_sizes chunk unbind tensor_split broadcast_tensors hsplit vsplit")
READS = words("item tolist tobytes")
# Allocations that a kernel may fill, and so may hold a result.
ALLOCATIONS = words("""
    empty empty_like empty_strided empty_symint empty_with_format empty_with_swapped_memory zeros zeros_like full
    full_like ones ones_like new_empty new_empty_strided new_zeros new_full new_ones new apply_tensor
    apply_tensor_without_format apply_tensor_with_format apply_tensor_with_sizes ApplyTensor ApplyTensorWithFormat
    ApplyTensorWithoutFormat unsafe_empty_workspace allocate_workspace
""")
# Tensors made of numbers, such as a mask or tiling data.
CONSTANTS = words("""
    arange linspace eye tensor as_tensor asarray array new_tensor scalar_tensor scalar_to_tensor from_blob frombuffer
    from_numpy rand randn randint rand_like randn_like Tensor FloatTensor IntTensor LongTensor ByteTensor
""")
FILLS = words("zero_ fill_ fill")
JOINS = words("cat concat concatenate stack hstack vstack pad constant_pad_nd")
GATHERS = words("index index_select")
SCATTERS = words("index_put_ index_copy_")
# Methods that only a tensor has, or that compute when they are given one.
ARITHMETIC = words("""
    add_ sub sub_ mul mul_ div div_ pow matmul mm bmm dot addmm addmm_ baddbmm baddbmm_ where masked_fill
    masked_fill_ gather scatter scatter_ index_select index_add_ maximum minimum copy_ softmax log_softmax exp log sqrt
    rsqrt tanh sigmoid relu sum mean amax amin argmax cumsum topk clamp abs neg square var std norm flip erf
""")
# What tiling does with lengths and offsets.
BOOKKEEPING = words("""
    add sub mul div floor_divide remainder neg max min amax amin maximum minimum sum prod cumsum diff clamp clamp_min
    clamp_max clip ceil floor all any equal eq ne lt le gt ge cdiv
""")

_INDEX_WORDS = words("""
    len lens length lengths seqlen seqlens offset offsets index indexes indices idx idxs id ids count counts cnt size
    sizes shape splits indptr ptr start starts end ends loc locs pos position positions slot slots num nums cu tiling
    perm axes ranks bounds boundaries segments per meta metadata groups
""")
_VALUE_WORDS = words("weight weights emb embed embedding scale scales value values grad bias cos sin tensor x input")
_CHECK_WORDS = words("""
    ref reference golden gold naive baseline expected expect oracle eager test tests check verify validate compare
    bench benchmark profile perf fake meta
""")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def tells_about(method: str) -> bool:
    return method in METADATA or (method.startswith("is_") and method != "is_nonzero")


def holds_indices(parameter: str) -> bool:
    """Whether a tensor is named as lengths, offsets or indices are. Such a name never lets it become a result."""
    found = words_of(parameter)
    if not found or found[-1] == "list":
        return found[:1] == ["group"]
    *before, last = found[:-1] if found[-1] == "tensor" and found[1:] else found
    return last in _INDEX_WORDS or (not _INDEX_WORDS.isdisjoint(before) and _VALUE_WORDS.isdisjoint(found[1:]))


def is_for_checking(name: str) -> bool:
    """Whether a function, a class or a file is named as a reference, a test or a benchmark is."""
    return not _CHECK_WORDS.isdisjoint(words_of(name))
