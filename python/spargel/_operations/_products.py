"""Products with dense arrays as users call them, with a gradient where PyTorch wants one.

_autograd is imported only then, since it imports PyTorch.
"""

import sys
from collections.abc import Callable
from typing import Any

from .._binding._codes import Op
from .._operands import _strided
from .._operands._arrays import NUMPY, Kind, as_array, dtype_from, is_torch
from .._operands._strided import Shape
from .._stored._storage import Storage
from . import _sddmm, _spmm, _spmv
from ._spmm import DEFAULTS, Options

Recompute = Callable[..., Any]


def _checked_out(out: Any, x: Any, kind: Kind, shape: Shape, options: Options) -> Options:
    """Checks that `out` fits the product, and returns the options with out's type."""
    array, own_kind = as_array(out, "out")
    if array is not out or type(own_kind) is not type(kind):
        raise TypeError(f"out must be a {type(x).__name__}, not {type(out).__name__}")
    if out.device != x.device:
        raise ValueError(f"out is on {out.device}, but the dense operand is on {x.device}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the product has shape {shape}")
    if kind is NUMPY and not out.flags.writeable:
        raise ValueError("out is read-only")
    if options.dtype is not None and dtype_from(options.dtype) != kind.dtype(out):
        raise TypeError(f"dtype is {options.dtype}, but out has dtype {out.dtype}")
    return options._replace(dtype=kind.dtype(out))


def _differentiated(*arrays: Any) -> bool:
    return any(is_torch(x) and as_array(x, "")[1].is_differentiated(x) for x in arrays)


def needs_gradient(x: Any) -> bool:
    """Whether PyTorch would now record an operation on x, which may be sparse or no tensor."""
    return bool(is_torch(x) and x.requires_grad and sys.modules["torch"].is_grad_enabled())


def with_gradient(result: Any, inputs: tuple[Any, ...], recompute: Recompute) -> Any:
    """Gives a tensor the gradient of recompute(*inputs), which only the backward pass calls."""
    if not is_torch(result):
        return result
    from . import _autograd

    return _autograd.recomputed(result, inputs, recompute)


def refusal(message: str) -> Recompute:
    """Makes the backward pass fail, which leaves a program that needs no gradient working."""

    def refuse(*_: Any) -> Any:
        raise NotImplementedError(message)

    return refuse


def multiply(
    A: Storage,
    op: Op,
    x: Any,
    kind: Kind,
    *,
    from_left: bool = False,
    options: Options = DEFAULTS,
    values: Any = None,
    out: Any = None,
) -> Any:
    """op(A) @ x as numpy.matmul means it, with a gradient if PyTorch wants one.

    From the left, it is x @ op(A).T. The result is of x's kind, and where x is.
    """
    rows, cols = _spmv.shape_of(A, op)
    is_vector = x.ndim == 1

    def upright(array: Any) -> Any:
        return array[..., None] if is_vector else array.swapaxes(-1, -2) if from_left else array

    if x.ndim == 0 or x.shape[-1 if is_vector or from_left else -2] != cols:
        raise _spmv.mismatch(cols, x.shape)
    values = None if values is None else _spmm.flat_values(A, as_array(values, "values")[0])
    if out is not None:
        batch = _strided.batch_shape(x.shape[:-2], () if values is None else values.shape[:-1])
        item = (rows,) if is_vector else (x.shape[-2], rows) if from_left else (rows, x.shape[-1])
        options = _checked_out(out, x, kind, (*batch, *item), options)
        if _differentiated(x, values, out):
            raise ValueError("a product with out= cannot record a gradient")
        _spmm.multiply(A, op, upright(x), kind, options, values, upright(out))
        return out
    if _differentiated(x, values):
        from . import _autograd

        y = _autograd.multiply(A, op, upright(x), values, options)
    else:
        y = _spmm.multiply(A, op, upright(x), kind, options, values)
    return y[..., 0] if is_vector else upright(y)


def sample(A: Storage, X: Any, Y: Any, kind: Kind, options: Options) -> Any:
    """X @ Y at A's entries, along the last axis, with a gradient if PyTorch wants one."""
    if not kind.is_differentiated(X) and not kind.is_differentiated(Y):
        return _sddmm.as_values(A, X, Y, kind, options)
    from . import _autograd

    return _autograd.sample(A, X, Y, options)
