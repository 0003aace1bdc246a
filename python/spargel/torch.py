"""Products and solves that PyTorch can differentiate, in the dense operand and the matrix's values.

A is a Spargel matrix or a sparse tensor. A COO or CSR tensor gets its own gradient. For a Spargel
matrix, pass `values`: a tensor that takes the place of `A.data`. That is faster: A keeps its plans.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from . import _build, _export, _product, _solve
from ._arrays import as_array, is_torch
from ._c import Op
from ._matrix import sparray
from ._settings import Settings, checked_settings
from ._storage import Storage

__all__ = ["matmul", "solve"]

_ADJOINT = {
    Op.NONE: Op.CONJUGATE_TRANSPOSE,
    Op.TRANSPOSE: Op.CONJUGATE,
    Op.CONJUGATE: Op.TRANSPOSE,
    Op.CONJUGATE_TRANSPOSE: Op.NONE,
}


def _places(A: Storage, like: Tensor) -> tuple[Tensor, Tensor]:
    """The row and column of each stored value."""
    key = ("places", like.device)
    if key not in A.cache:
        first, second = (array.long().to(like.device) for array in _export.torch_arrays(A)[:2])
        if A.format != "coo":
            first = torch.repeat_interleave(first.diff())
        within = torch.arange(A.block, device=like.device)
        blocks = (len(first), A.block, A.block)
        rows = (first[:, None, None] * A.block + within[:, None]).expand(blocks)
        cols = (second[:, None, None] * A.block + within).expand(blocks)
        places = rows.flatten(), cols.flatten()
        A.cache[key] = places[::-1] if A.format == "csc" else places
    found: tuple[Tensor, Tensor] = A.cache[key]
    return found


def _fit(gradient: Tensor, like: Tensor) -> Tensor:
    return (gradient if like.is_complex() else gradient.real).to(like).reshape(like.shape)


def _values_gradient(A: Storage, op: Op, values: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """left @ right^H is the gradient of op(A); this takes it at A's entries."""
    rows, cols = _places(A, left)
    if op in (Op.TRANSPOSE, Op.CONJUGATE_TRANSPOSE):
        rows, cols = cols, rows
    gradient = left[rows] * right[cols].conj()
    gradient = gradient if gradient.ndim == 1 else gradient.sum(1)
    return _fit(
        gradient.conj() if op in (Op.CONJUGATE, Op.CONJUGATE_TRANSPOSE) else gradient, values
    )


def _with_values(A: Storage, values: Tensor | None) -> Storage:
    """A itself, or its working copy with these values. Hold the lock while it is in use."""
    if values is None:
        return A
    array, kind = as_array(values.detach(), "values")
    key = ("working copy", kind.dtype(array))
    if key not in A.cache:
        parts = _build.parts_of(A)
        parts = _build.Parts(A.format, array.reshape(parts.data.shape), parts.indices, A.shape)
        A.cache[key] = _build.from_parts(parts, A.device)
    copy: Storage = A.cache[key]
    copy.set_packing(A.packing)
    copy.set_values(array, kind)
    return copy


def _save(ctx: Any, A: Storage, op: Op, values: Tensor | None, dense: Tensor) -> None:
    ctx.save_for_backward(values, dense)
    ctx.A, ctx.op = A, op
    ctx.version = A.version if values is None else None


def _check_unchanged(ctx: Any) -> None:
    ctx.A.refresh()
    if ctx.version not in (None, ctx.A.version):
        raise RuntimeError("the matrix's values have changed since the forward pass")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, A: Storage, op: Op, values: Tensor | None, x: Tensor) -> Any:
        with A.device.context.lock:
            y = _product.multiply(_with_values(A, values), op, *as_array(x.detach(), "x"))
            _save(ctx, A, op, values, x)
        return y.detach()  # a view made in here could not be changed in place

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        _check_unchanged(ctx)
        (gradient,), (values, x) = gradients, ctx.saved_tensors
        of_values = of_x = None
        if ctx.needs_input_grad[2]:
            of_values = _values_gradient(ctx.A, ctx.op, values, gradient, x)
        if ctx.needs_input_grad[3]:
            of_x = _fit(_multiply(ctx.A, _ADJOINT[ctx.op], gradient, values), x)
        return None, None, of_values, of_x


def _solve_columns(A: Storage, b: Tensor, settings: Settings) -> Tensor:
    result = _solve.solve(A, b, None, settings)
    if not result.converged:
        raise np.linalg.LinAlgError(result.message)
    return cast("Tensor", result.x.reshape(b.shape).detach())


class _Solution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, A: Storage, op: Op, values: Tensor | None, b: Tensor, settings: Settings
    ) -> Any:
        with A.device.context.lock:
            system = _with_values(A, values).convert("csr", op)  # private, so the lock can go
        x = _solve_columns(system, b.detach(), settings)
        _save(ctx, A, op, values, x)
        ctx.settings, ctx.like_b = settings, b.new_empty(()).expand(b.shape)
        return x

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        _check_unchanged(ctx)
        (gradient,), (values, x) = gradients, ctx.saved_tensors
        settings = replace(ctx.settings, atol=0)  # which is in b's units, not the gradient's
        adjoint = _apply(_Solution, ctx.A, _ADJOINT[ctx.op], values, gradient, settings)
        of_values = None
        if ctx.needs_input_grad[2]:
            of_values = _values_gradient(ctx.A, ctx.op, values, -adjoint, x)
        return None, None, of_values, _fit(adjoint, ctx.like_b), None


def _apply(function: Any, *arguments: Any) -> Tensor:
    result: Tensor = function.apply(*arguments)
    return result


def _multiply(A: Storage, op: Op, x: Tensor, values: Tensor | None = None) -> Tensor:
    return _apply(_Product, A, op, values, x)


def _operands(A: Any, dense: Any, values: Tensor | None) -> tuple[Storage, Op, Tensor | None]:
    if not is_torch(dense) or dense.layout != torch.strided:
        raise TypeError(f"the dense operand must be a dense tensor, not {type(dense).__name__}")
    if isinstance(A, sparray):
        storage, op = A._storage, A._op(transposed=False)
    elif is_torch(A) and A.layout != torch.strided:
        if values is None and A.requires_grad:
            if A.layout not in (torch.sparse_coo, torch.sparse_csr):
                raise NotImplementedError(
                    f"PyTorch cannot carry a gradient back to {A.layout}; pass the values too"
                )
            A = A.coalesce() if A.layout == torch.sparse_coo else A
            values = A.values()
        storage, op = _build.from_parts(_build.foreign_parts(A), None), Op.NONE
        if values is not None and values.ndim == 3 and values.shape[1] != values.shape[2]:
            raise NotImplementedError("the values of oblong blocks cannot be differentiated")
    else:
        raise TypeError(f"A must be a Spargel matrix or a sparse tensor, not {type(A).__name__}")
    if values is not None and (not is_torch(values) or values.numel() != storage.entries):
        raise ValueError(f"values must be a tensor of {storage.entries} elements, like A.data")
    return storage, op, values


def matmul(A: Any, x: Tensor, values: Tensor | None = None) -> Tensor:
    """A @ x, for a vector or a matrix x."""
    storage, op, values = _operands(A, x, values)
    return _multiply(storage, op, x, values)


def solve(
    A: Any,
    b: Tensor,
    values: Tensor | None = None,
    *,
    method: str = "auto",
    precond: str = "auto",
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    mixed_precision: bool = False,
) -> Tensor:
    """x with A x = b, for a vector or each column of a matrix b. The options are linalg.solve's.

    The backward pass is one more solve, with the adjoint. A solve that does not converge raises
    numpy.linalg.LinAlgError.
    """
    storage, op, values = _operands(A, b, values)
    if storage.shape[0] != storage.shape[1]:
        raise ValueError(f"the matrix must be square, but has shape {storage.shape}")
    if method == "lsmr" or not isinstance(precond, str):
        raise ValueError("the backward pass needs a method other than 'lsmr', and a named precond")
    settings = checked_settings(
        rtol, atol, maxiter, method=method, precond=precond, mixed_precision=mixed_precision
    )
    return _apply(_Solution, storage, op, values, b, settings)
