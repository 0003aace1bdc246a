"""Sparse linear algebra for GPUs and CPUs, with SciPy's interface.

>>> A = spargel.csr_array(scipy_matrix, device="cuda")
>>> x, info = spargel.linalg.cg(A, b)
"""

from importlib import import_module
from types import ModuleType

from . import _pickles, linalg
from ._binding._c import lib as _lib
from ._binding._errors import IndexOutOfRangeError
from ._binding._warnings import SparseEfficiencyWarning, SparseWarning
from ._classes._absent import dia_array, dia_matrix, dok_array, dok_matrix, lil_array, lil_matrix
from ._classes._matrix import _unpickle as _unpickle
from ._classes._matrix import bsr_array, coo_array, csc_array, csr_array, sparray
from ._classes._spmatrix import bsr_matrix, coo_matrix, csc_matrix, csr_matrix, spmatrix
from ._classes._vector import Vector
from ._functions._axes import expand_dims, matrix_transpose, permute_dims, swapaxes
from ._functions._construct import (
    diags,
    diags_array,
    eye,
    eye_array,
    identity,
    kron,
    kronsum,
    rand,
    random,
    random_array,
    spdiags,
)
from ._functions._extract import Blocks, extract, extract_batches
from ._functions._io import mminfo, mmread, mmwrite
from ._functions._kinds import (
    get_index_dtype,
    issparse,
    isspmatrix,
    isspmatrix_bsr,
    isspmatrix_coo,
    isspmatrix_csc,
    isspmatrix_csr,
    isspmatrix_dia,
    isspmatrix_dok,
    isspmatrix_lil,
    safely_cast_index_arrays,
)
from ._functions._matmul import is_two_of_four, matmul, prune_two_of_four, sddmm, sddmm_values
from ._functions._npz import load_npz, save_npz
from ._functions._stack import block_array, block_diag, bmat, find, hstack, tril, triu, vstack
from ._runtime._device import DeviceInfo, devices

__version__: str = _lib.spargel_version().decode()

__all__ = [
    "Blocks",
    "DeviceInfo",
    "IndexOutOfRangeError",
    "SparseEfficiencyWarning",
    "SparseWarning",
    "Vector",
    "block_array",
    "block_diag",
    "bmat",
    "bsr_array",
    "bsr_matrix",
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "devices",
    "dia_array",
    "dia_matrix",
    "diags",
    "diags_array",
    "dok_array",
    "dok_matrix",
    "expand_dims",
    "extract",
    "extract_batches",
    "eye",
    "eye_array",
    "find",
    "get_index_dtype",
    "hstack",
    "identity",
    "is_two_of_four",
    "issparse",
    "isspmatrix",
    "isspmatrix_bsr",
    "isspmatrix_coo",
    "isspmatrix_csc",
    "isspmatrix_csr",
    "isspmatrix_dia",
    "isspmatrix_dok",
    "isspmatrix_lil",
    "kron",
    "kronsum",
    "lil_array",
    "lil_matrix",
    "linalg",
    "load_npz",
    "matmul",
    "matrix_transpose",
    "mminfo",
    "mmread",
    "mmwrite",
    "permute_dims",
    "prune_two_of_four",
    "rand",
    "random",
    "random_array",
    "safely_cast_index_arrays",
    "save_npz",
    "sddmm",
    "sddmm_values",
    "sparray",
    "spdiags",
    "spmatrix",
    "swapaxes",
    "tril",
    "triu",
    "vstack",
]


_pickles.publish(__name__, [*__all__, "_unpickle"])
_pickles.publish(linalg.__name__, linalg.__all__)
_pickles.add_stored_names()


def __getattr__(name: str) -> ModuleType:
    if name == "torch":  # on first use, since it imports PyTorch
        return import_module("spargel.torch")
    raise AttributeError(f"module 'spargel' has no attribute {name!r}")
