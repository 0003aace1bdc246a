"""The description of a multigrid hierarchy, and the near-null vectors of elasticity."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._binding import _c, _codes
from .._binding._c import lib
from .._binding._errors import check
from .._operands import _dense
from .._operands._arrays import NUMPY, DType, as_array
from .._runtime._device import open_device
from ._iterative import Job, solve_dtype


@dataclass(frozen=True)
class MultigridLevel:
    """One level of a hierarchy."""

    rows: int
    entries: int
    transfer_entries: int  # of the interpolation from the next level
    sweeps: int  # of the smoother, before the next level and again after it


@dataclass(frozen=True)
class MultigridInfo:
    """A hierarchy, from the finest level to the coarsest. It prints as a table."""

    levels: tuple[MultigridLevel, ...]
    block_size: int  # the unknowns at a node, as given or detected
    near_null_vectors: int
    dtype: DType  # in which the cycle is stored
    operator_complexity: float  # the entries of all levels, divided by those of A
    grid_complexity: float  # the same for their rows
    nbytes: int  # of device memory, without A's own

    def __str__(self) -> str:
        rows = [f"{i:5} {one.rows:12} {one.entries:14}" for i, one in enumerate(self.levels)]
        summary = (
            f"operator complexity {self.operator_complexity:.2f}, block size {self.block_size}, "
            f"{self.nbytes / 1e6:.1f} MB, cycle in {self.dtype}"
        )
        return "\n".join([f"level {'rows':>12} {'entries':>14}", *rows, summary])


def _level(job: Job, level: int) -> _c.MultigridInfo:
    info = _c.MultigridInfo()
    job.call(lib.spargel_solver_multigrid_info, job.solver, level, info)
    return info


def describe(job: Job) -> MultigridInfo:
    first = _level(job, 0)
    levels = [_level(job, level) for level in range(first.levels)]
    return MultigridInfo(
        tuple(MultigridLevel(x.rows, x.entries, x.transfer_entries, x.sweeps) for x in levels),
        first.block_size,
        first.near_null_vectors,
        _codes.DTYPES[first.type],
        first.operator_complexity,
        first.grid_complexity,
        first.bytes,
    )


def rigid_body_modes(coordinates: Any) -> Any:
    """The translations and rotations of a mesh, as the `near_null` of a solver for elasticity.

    `coordinates` has a row for each node, and 2 or 3 columns. The result is the same kind of array.
    It has 3 or 6 columns, and a row for each coordinate of each node in turn.
    """
    given, kind = as_array(coordinates, "coordinates")
    if given.ndim != 2:
        raise ValueError(
            f"coordinates has shape {tuple(given.shape)}, but must have a row for each node"
        )
    points = NUMPY.packed(kind.to_numpy(given), solve_dtype(kind.dtype(given)))
    host = open_device("cpu")
    context, desc = host.context, _c.DenseDesc()
    with context.lock:
        wrapped = _dense.Operand(context, host, points, NUMPY)
        made = context.make("dense", lib.spargel_rigid_body_modes, wrapped)
        check(lib.spargel_dense_describe(made, desc))
        modes = np.empty((desc.rows, desc.cols), points.dtype)
        context.call(lib.spargel_dense_download, made, NUMPY.address(modes))
    return kind.from_numpy(modes, given)
