"""Which names are ready-made operators, and which uses of a torch tensor compute nothing."""

import re


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_READY_MADE = re.compile(
    r"aclnn(?!Init$|Finalize$)[A-Z]\w*|acl(op|blas|fft)[A-Z]\w*|EXEC_NPU_\w*CMD\w*|EXEC_NPU_COMMAND"
    r"|(cblas|LAPACKE|dnnl|mkl)_\w+|cublas[A-Z]\w*|[sdchz](gemm|gemv|axpy|dot|syrk|trsm)_?"
    r"|(atb|AsdSip|Eigen|arma|dnnl|xt|l0op|op_api|acl_op|op_plugin)::.+|at_npu::native::(OpCommand|custom_ops).*"
)
_OPERATOR_LIBRARY = re.compile(r"(.*/)?lib(opapi\w*|atb|acl_cblas|(open|c)?blas|lapack|mkl\w*)\.so[.\d]*")


def is_ready_made(name: str) -> bool:
    return bool(_READY_MADE.fullmatch(name) or _OPERATOR_LIBRARY.fullmatch(name))


# Methods and attributes that tell about a tensor, or mark it, without reading its elements.
METADATA = words("""
    shape size sizes sym_size sym_sizes stride strides dim ndim ndimension numel nelement element_size itemsize nbytes
    dtype scalar_type layout storage_offset defined requires_grad requires_grad_ set_requires_grad grad_fn names
    record_stream has_storage use_count toString get_npu_format __class__ __len__
""")
PLACEMENT = words("device get_device options")
ADDRESSES = words("data_ptr const_data_ptr mutable_data_ptr data accessor")
# Views, casts and plain copies: the same values.
VIEWS = words("""
    view view_as reshape reshape_as flatten unflatten ravel squeeze squeeze_ unsqueeze unsqueeze_ permute transpose
    transpose_ t T mT swapaxes swapdims movedim moveaxis expand expand_as broadcast_to narrow select slice as_strided
    alias detach detach_ contiguous clone to type type_as toType half float bfloat16 double int long short char byte
    bool npu cpu pin_memory storage untyped_storage resize_ atleast_1d atleast_2d atleast_3d npu_format_cast
    npu_dtype_cast
""")
SPLITS = words("split split_with_sizes chunk unbind tensor_split broadcast_tensors")
READS = words("item tolist numpy")
# Allocations that a kernel may fill, and so may hold a result.
ALLOCATIONS = words("""
    empty empty_like empty_strided empty_with_format zeros zeros_like full full_like new_empty new_empty_strided
    new_zeros new_full apply_tensor apply_tensor_without_format
""")
# Tensors of constants, such as a mask or tiling data.
CONSTANTS = words("""
    ones ones_like new_ones arange eye tensor as_tensor asarray array new_tensor scalar_tensor from_blob frombuffer
    from_numpy rand randn randint
""")
FILLS = words("zero_ fill_ copy_")
# Methods that compute when they are given tensor data, even on a tensor of constants. Sets have `add` too.
ARITHMETIC = words("""
    add_ sub sub_ mul mul_ div div_ pow matmul mm bmm dot addmm addmm_ baddbmm baddbmm_ where masked_fill
    masked_fill_ gather scatter scatter_ index_select index_add_ maximum minimum copy_
""")
# What a check that only raises may do with tensor data.
CHECKS = words("all any equal allclose isfinite isnan isinf min max eq ne lt le gt ge")


def tells_about(method: str) -> bool:
    return method in METADATA or (method.startswith("is_") and method != "is_nonzero")
