"""A matrix times a dense array, through plans that the matrix keeps."""

from functools import cache
from typing import Any

import numpy as np

from . import _c, _dense, _dtypes
from ._arrays import NUMPY, DType, Kind
from ._c import lib
from ._storage import Storage

# Packing costs about as much as this many products. After them, the plan expects many more.
PRODUCTS_BEFORE_PACKING = 50
_MANY_PRODUCTS = 1000

_ONE, _ZERO = _c.Scalar(1), _c.Scalar(0)


class Plan:
    def __init__(self, A: Storage, op: _c.Op, dtype: DType, *, for_many: bool) -> None:
        options = _c.SpmvOptions(
            op=op,
            x_type=_c.TYPES[dtype],
            algorithm=_c.PACKED if A.packing else 0,
            expected_products=_MANY_PRODUCTS if for_many else 0,
        )
        self.handle = A.device.context.make("plan", lib.spargel_spmv_plan, A.handle, options)
        self.version = A.version
        self.is_final = for_many or A.packing is not None
        self.products = 0  # since the values last changed

    def __str__(self) -> str:
        info = _c.PlanInfo()
        _c.check(lib.spargel_plan_describe(self.handle, info))
        return str(info.description.decode())


def _plan_for(A: Storage, op: _c.Op, dtype: DType) -> Plan:
    """Up to date with A's values. Hold the lock."""
    plan: Plan | None = A.plans.get((op, dtype))
    if plan is None or plan.handle.context is not A.device.context:
        plan = A.plans[op, dtype] = Plan(A, op, dtype, for_many=False)
    elif plan.version != A.version:
        _c.check(lib.spargel_plan_update_values(plan.handle))
        plan.version, plan.products = A.version, 0
    elif not plan.is_final and plan.products >= PRODUCTS_BEFORE_PACKING:
        plan = A.plans[op, dtype] = Plan(A, op, dtype, for_many=True)
    plan.products += 1
    return plan


@cache
def _result_types(matrix: DType, vector: DType) -> tuple[DType, DType]:
    """NumPy's, and the one that is computed."""
    dtype = _dtypes.checked(np.result_type(matrix, vector))
    return dtype, _dtypes.stored(dtype)


def _largest_row_sum(A: Storage, op: _c.Op, cols: int) -> int:
    """Of the absolute values of op(A), whose entries are whole numbers."""
    sizes = Storage(A.device, A.copy().handle)
    sizes.set_values(abs(A.values().astype(sizes.dtype)), NUMPY)
    return int(multiply(sizes, op, np.ones(cols), NUMPY).max(initial=0))


def largest_sum(A: Storage, op: _c.Op, cols: int, largest_factor: int) -> int:
    """A bound on op(A) times whole numbers, which is checked to be exact."""
    largest: int = A.derived(("row sum", op), lambda: _largest_row_sum(A, op, cols))
    _dtypes.check_exact(largest * largest_factor, "a sum in this product")
    return largest * largest_factor


def _run(A: Storage, op: _c.Op, x: Any, y: Any, kind: Kind, dtype: DType) -> None:
    """x is packed and reachable, and y is new. They are vectors, or have one in each row."""
    device = A.device
    context = device.context
    with context.lock:
        A.refresh()
        _dense.follow(context, device, kind)
        if x.ndim == 1 and (device.is_host or kind is not NUMPY):
            x_vector = _dense.vector_at(context, kind.address(x), dtype, x.shape[0])
            y_vector = _dense.vector_at(context, kind.new_address(y), dtype, y.shape[0])
            plan = _plan_for(A, op, dtype).handle
            _c.check(lib.spargel_spmv_run(plan, _ONE, x_vector, _ZERO, y_vector))
            return
        xs = _dense.Operand(context, device, x[None] if x.ndim == 1 else x, kind)
        ys = _dense.Operand(context, device, y[None] if y.ndim == 1 else y, kind, is_read=False)
        for x_vector, y_vector in zip(xs.rows(), ys.rows(), strict=True):
            plan = _plan_for(A, op, dtype).handle
            _c.check(lib.spargel_spmv_run(plan, _ONE, x_vector, _ZERO, y_vector))
        ys.fetch()


def multiply(A: Storage, op: _c.Op, x: Any, kind: Kind) -> Any:
    """op(A) @ x, of x's kind and where x is."""
    rows, cols = A.shape[::-1] if op in (_c.Op.TRANSPOSE, _c.Op.CONJUGATE_TRANSPOSE) else A.shape
    shape = x.shape
    if len(shape) not in (1, 2) or shape[0] != cols:
        raise ValueError(
            f"dimension mismatch: the product needs {cols} values, or a matrix with {cols} on the "
            f"side next to the sparse one, but the dense operand has shape {tuple(shape)}"
        )
    dtype, computed = _result_types(A.dtype, kind.dtype(x))
    near, near_kind = _dense.reachable(x, kind, A.device)
    if dtype != computed:
        largest_sum(A, op, cols, _dtypes.largest_size(near))
    is_vector = len(shape) == 1
    near = near_kind.packed(near if is_vector else near.T, computed)
    y = near_kind.empty((rows,) if is_vector else (shape[1], rows), computed, near)
    _run(A.for_vectors(computed), op, near, y, near_kind, computed)
    if dtype != computed:
        y = _dtypes.from_stored(y, near_kind, dtype)
    y = y if is_vector else y.T
    return y if near_kind is kind else kind.from_numpy(y, x)
