"""The gradients of products, for PyTorch's autograd. Importing this module imports PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._binding import _c
from .._binding._codes import Op
from .._operands._arrays import as_array, is_torch
from .._stored._storage import Storage
from . import _sddmm, _spmm
from ._spmm import DEFAULTS, Options

ADJOINT = {
    _c.OP_NONE: _c.OP_CONJUGATE_TRANSPOSE,
    _c.OP_TRANSPOSE: _c.OP_CONJUGATE,
    _c.OP_CONJUGATE: _c.OP_TRANSPOSE,
    _c.OP_CONJUGATE_TRANSPOSE: _c.OP_NONE,
}


def fit(gradient: Tensor, like: Tensor) -> Tensor:
    """Gives a gradient the type and shape of `like`, by summing over the broadcast axes."""
    return (gradient if like.is_complex() else gradient.real).sum_to_size(like.shape).to(like)


def _folded(x: Tensor, batch: tuple[int, ...], summed: list[int]) -> Tensor:
    """The matrices along the summed axes, side by side."""
    if not summed:
        return x
    before_last = list(range(-1 - len(summed), -1))
    return x.expand(*batch, -1, -1).movedim(summed, before_last).flatten(before_last[0])


def values_gradient(
    A: Storage, op: Op, values: Tensor, left: Tensor, right: Tensor, options: Options
) -> Tensor:
    """left @ right^H is the gradient of op(A); this takes it at A's entries.

    Matrices that share values go side by side, so that one product sums over them.
    """
    batch = tuple(left.shape[:-2])
    own = (1,) * (len(batch) + 1 - values.ndim) + tuple(values.shape[:-1])
    summed = [axis for axis, size in enumerate(batch) if own[axis] != size]
    left, right = _folded(left, batch, summed), _folded(right, batch, summed).conj()
    if op in (_c.OP_TRANSPOSE, _c.OP_CONJUGATE_TRANSPOSE):
        left, right = right, left
    gradient = sample(A, left, right.mT, options).reshape(values.shape)
    is_conjugate = op in (_c.OP_CONJUGATE, _c.OP_CONJUGATE_TRANSPOSE)
    return fit(gradient.conj() if is_conjugate else gradient, values)


def _for_gradients(options: Options) -> Options:
    """Returns the options for the backward pass, where a transposed 2:4 matrix is seldom 2:4."""
    algorithm = 0 if options.algorithm == _c.ALGORITHM_TWO_OF_FOUR else options.algorithm
    return Options(algorithm, options.flags) if algorithm or options.flags else DEFAULTS


def save(ctx: Any, A: Storage, op: Op, values: Tensor | None, dense: Tensor) -> None:
    ctx.save_for_backward(values, dense)
    ctx.A, ctx.op = A, op
    ctx.version = A.version if values is None else None


def check_unchanged(ctx: Any) -> None:
    ctx.A.refresh()
    if ctx.version not in (None, ctx.A.version):
        raise RuntimeError("the matrix's values have changed since the forward pass")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, A: Storage, op: Op, values: Tensor | None, x: Tensor, options: Options
    ) -> Any:
        plain = None if values is None else values.detach()
        with A.device.context.lock:
            y = _spmm.multiply(A, op, *as_array(x.detach(), "x"), options, plain)
            save(ctx, A, op, values, x)
        ctx.options = _for_gradients(options)
        return y.detach()  # a view made in here could not be changed in place

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        check_unchanged(ctx)
        (gradient,), (values, x) = gradients, ctx.saved_tensors
        of_values = of_x = None
        if ctx.needs_input_grad[2]:
            of_values = values_gradient(ctx.A, ctx.op, values, gradient, x, ctx.options)
        if ctx.needs_input_grad[3]:
            of_x = fit(multiply(ctx.A, ADJOINT[ctx.op], gradient, values, ctx.options), x)
        return None, None, of_values, of_x, None


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, A: Storage, X: Tensor, Y: Tensor, options: Options) -> Any:
        ctx.save_for_backward(X, Y)
        ctx.A, ctx.options = A, _for_gradients(options)
        return _sddmm.as_values(A, X.detach(), Y.detach(), as_array(X, "X")[1], options).detach()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        (gradient,), (X, Y) = gradients, ctx.saved_tensors
        of_X = of_Y = None
        if ctx.needs_input_grad[1]:
            of_X = fit(multiply(ctx.A, _c.OP_NONE, Y.mH, gradient, ctx.options), X)
        if ctx.needs_input_grad[2]:
            of_Y = fit(multiply(ctx.A, _c.OP_TRANSPOSE, X.conj(), gradient, ctx.options).mT, Y)
        return None, of_X, of_Y, None


class _Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, result: Tensor, recompute: Callable[..., Tensor], *inputs: Any) -> Any:
        ctx.recompute, ctx.constants = recompute, [None if is_torch(x) else x for x in inputs]
        ctx.save_for_backward(*(x if is_torch(x) else None for x in inputs))
        return result.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        needed, is_recorded = ctx.needs_input_grad[2:], torch.is_grad_enabled()
        with torch.enable_grad():
            # If one input was computed from another, that path would count twice without copies.
            pairs = zip(ctx.saved_tensors, ctx.constants, strict=True)
            inputs = [constant if x is None else x.clone() for x, constant in pairs]
            result = ctx.recompute(*inputs).reshape(gradients[0].shape).to(gradients[0])
        variables = [x for x, is_needed in zip(inputs, needed, strict=True) if is_needed]
        found = iter(torch.autograd.grad(result, variables, gradients, create_graph=is_recorded))
        return None, None, *(next(found) if is_needed else None for is_needed in needed)


def apply(function: Any, *arguments: Any) -> Tensor:
    result: Tensor = function.apply(*arguments)
    return result


def multiply(A: Storage, op: Op, x: Any, values: Any, options: Options) -> Tensor:
    if not is_torch(x) or not (values is None or is_torch(values)):
        raise TypeError("for a gradient, the dense operand and the values must both be tensors")
    return apply(_Product, A, op, values, x, options)


def sample(A: Storage, X: Tensor, Y: Tensor, options: Options) -> Tensor:
    return apply(_Sample, A, X, Y, options)


def recomputed(result: Tensor, inputs: tuple[Any, ...], recompute: Callable[..., Tensor]) -> Tensor:
    return apply(_Recomputed, result.detach(), recompute, *inputs)
