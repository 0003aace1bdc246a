"""Sparse linear algebra for GPUs and CPUs, with SciPy's interface.

>>> A = spargel.csr_array(scipy_matrix, device="cuda")
>>> x, info = spargel.linalg.cg(A, b)
"""

from importlib import import_module
from types import ModuleType

from . import _pickles, linalg
from ._binding._c import lib as _lib
from ._binding._errors import IndexOutOfRangeError
from ._classes._absent import dia_array, dia_matrix, dok_array, dok_matrix, lil_array, lil_matrix
from ._classes._matrix import Sparse as _Sparse
from ._classes._matrix import _unpickle as _unpickle
from ._classes._matrix import bsr_array, coo_array, csc_array, csr_array, sparray
from ._classes._spmatrix import bsr_matrix, coo_matrix, csc_matrix, csr_matrix, spmatrix
from ._classes._vector import Vector
from ._functions._extract import Blocks, extract, extract_batches
from ._functions._io import mmread, mmwrite
from ._functions._matmul import is_two_of_four, matmul, prune_two_of_four, sddmm, sddmm_values
from ._functions._stack import block_array, block_diag, hstack, tril, triu, vstack
from ._runtime._device import DeviceInfo, devices

__version__: str = _lib.spargel_version().decode()

__all__ = [
    "Blocks",
    "DeviceInfo",
    "IndexOutOfRangeError",
    "Vector",
    "block_array",
    "block_diag",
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
    "dok_array",
    "dok_matrix",
    "extract",
    "extract_batches",
    "hstack",
    "is_two_of_four",
    "issparse",
    "lil_array",
    "lil_matrix",
    "linalg",
    "matmul",
    "mmread",
    "mmwrite",
    "prune_two_of_four",
    "sddmm",
    "sddmm_values",
    "sparray",
    "spmatrix",
    "tril",
    "triu",
    "vstack",
]


def issparse(x: object) -> bool:
    """Whether x is one of Spargel's sparse arrays."""
    return isinstance(x, _Sparse | Vector)


_pickles.publish(__name__, [*__all__, "_unpickle"])
_pickles.publish(linalg.__name__, linalg.__all__)
_pickles.add_stored_names()


def __getattr__(name: str) -> ModuleType:
    if name == "torch":  # on first use, since it imports PyTorch
        return import_module("spargel.torch")
    raise AttributeError(f"module 'spargel' has no attribute {name!r}")
