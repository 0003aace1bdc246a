"""How the right-hand sides of a direct solve reach the library, and its solutions come back."""

from typing import Any

import numpy as np

from .._operands import _dense
from .._operands._arrays import DType, as_array, is_torch, like_original
from .._runtime._device import Device
from ._iterative import solve_dtype


def in_precision_of(dtype: DType, wider: DType) -> DType:
    """A real matrix stays real: it takes the two parts of a complex b side by side."""
    return solve_dtype(dtype, np.finfo(wider).dtype)


class RightHandSides:
    """A vector, a matrix or a stack of matrices, for factors of the type `of_factors`."""

    def __init__(self, original: Any, of_factors: DType, device: Device) -> None:
        self._original = original
        self._given, self._given_kind = b, kind = as_array(original, "b")
        self.dtype = solve_dtype(of_factors, kind.dtype(b))  # of x
        self.is_split = self.dtype.kind != of_factors.kind
        near, self.kind = _dense.reachable(b.detach() if is_torch(b) else b, kind, device)
        self._near = near[:, None] if b.ndim == 1 else near

    def columns(self, dtype: DType) -> Any:
        """Returns b as a reachable matrix or stack. If it is split, each column becomes two."""
        b = self._near
        if not self.is_split:
            return b
        parts = self.kind.empty((*b.shape[:-1], 2 * b.shape[-1]), dtype, b)
        self.kind.assign(parts[..., 0::2], b.real)
        self.kind.assign(parts[..., 1::2], b.imag)
        return parts

    def solution(self, found: Any) -> Any:
        """Returns the solutions for those columns in the caller's form."""
        kind = self.kind
        if self.is_split:
            x = kind.empty((*found.shape[:-1], found.shape[-1] // 2), self.dtype, found)
            kind.assign(x.real, found[..., 0::2])
            kind.assign(x.imag, found[..., 1::2])
        else:
            x = kind.packed(found, self.dtype)
        x = x[..., 0] if self._given.ndim == 1 else x
        x = x if kind is self._given_kind else self._given_kind.from_numpy(x, self._given)
        return like_original(x, self._original)

    def reports(self, results: Any, norms: tuple[str, ...]) -> list[Any]:
        """Returns a report for each of the caller's columns. `norms` names the fields that are."""
        if not self.is_split or len(results) % 2:  # one blank report stands for no columns
            return list(results)
        wholes = results[0::2]
        for real, imaginary in zip(wholes, results[1::2], strict=True):
            for name in (*norms, "b_norm"):
                setattr(real, name, np.hypot(getattr(real, name), getattr(imaginary, name)))
            real.relative_residual = real.residual / real.b_norm if real.b_norm else 0
            real.refinements = max(real.refinements, imaginary.refinements)
            real.backward_error = max(real.backward_error, imaginary.backward_error)
        return list(wholes)
