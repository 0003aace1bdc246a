"""Triangular solves."""

from typing import Any

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._errors import check
from .._classes._matrix import as_matrix
from .._operands import _dense
from .._operands._arrays import as_array, like_original
from .._runtime._device import Handle
from .._runtime._lifetimes import Graph
from .._stored import _plans
from .._stored._storage import Storage
from . import _iterative
from ._gradients import differentiable

_MOST_COLUMNS_AT_ONCE = 32


def _plan_for(A: Storage, options: _c.TrisolveOptions, graph: Graph | None) -> Handle:
    """The analysis stays with the matrix. Hold the context's lock."""
    key = ("triangle", options.op, options.type, options.flags)
    A.refresh()
    columns = A.cache.get((key, "columns"), 0)
    if columns < options.columns:
        A.cache.pop(key, None)
    options.columns = A.cache[key, "columns"] = max(columns, options.columns)

    def make(A: Storage, key: object) -> Handle:
        return A.device.context.make("plan", lib.spargel_trisolve_plan, A.handle, options)

    return _plans.current(A, A.cache, key, make, graph)


@differentiable(lambda *_: "a triangular solve")
def spsolve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Any:
    """x with A x = b, as scipy.sparse.linalg.spsolve_triangular. b may have several columns.

    Entries outside the triangle are ignored, and nothing is overwritten. A Spargel matrix keeps its
    analysis, so later calls are quick. A zero on the diagonal raises numpy.linalg.LinAlgError.
    """
    matrix = as_matrix(A, b)
    original, (b, kind) = b, as_array(b, "b")
    _iterative.as_columns(b, "b", matrix.shape[0])
    dtype = _iterative.solve_dtype(matrix.dtype, kind.dtype(b))
    options = _c.TrisolveOptions(
        op=matrix._op(transposed=False),
        type=_codes.TYPES[dtype],
        flags=_c.UPPER * (bool(lower) == matrix._transposed)
        | _c.UNIT_DIAGONAL * bool(unit_diagonal),
        columns=min(b.shape[1] if b.ndim == 2 else 1, _MOST_COLUMNS_AT_ONCE),
    )
    device = matrix._storage.device
    near, near_kind = _dense.reachable(b, kind, device)
    near = near_kind.packed(near, dtype)
    x = near_kind.empty(tuple(b.shape), dtype, near)
    with device.context.lock:
        _dense.follow(device.context, device, near_kind)
        system = matrix._storage.for_vectors(dtype)
        plan = _plan_for(system, options, _plans.capture(system, near_kind, near, x))
        given = _dense.Operand(device.context, device, near, near_kind)
        found = _dense.Operand(device.context, device, x, near_kind, is_read=False)
        check(lib.spargel_trisolve_run(plan, given, found))
        x = found.fetch()
    return like_original(x if near_kind is kind else kind.from_numpy(x, b), original)
