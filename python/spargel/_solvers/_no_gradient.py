"""Puts a solution into PyTorch's graph with a backward pass that refuses."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from .._operations._products import Recompute, needs_gradient, refusal, with_gradient

Solve = TypeVar("Solve", bound=Callable[..., Any])


def refusal_for(cause: str) -> Recompute:
    return refusal(
        f"spargel.linalg has no gradient for {cause}; use spargel.torch.solve, spsolve or lstsq, "
        "or detach the matrix and b"
    )


def attached(result: Any, inputs: tuple[Any, ...], recompute: Recompute) -> Any:
    """The result is x, a tuple that begins with x, or an object with that field."""
    if isinstance(result, tuple):
        return (with_gradient(result[0], inputs, recompute), *result[1:])
    if hasattr(result, "x"):
        return replace(result, x=with_gradient(result.x, inputs, recompute))
    return with_gradient(result, inputs, recompute)


def not_differentiable(method: Solve) -> Solve:
    """Decorates a method. Its object has `_source`: what it was made from, or a tuple of that."""

    @wraps(method)
    def solve(self: Any, b: Any, *args: Any, **keywords: Any) -> Any:
        result = method(self, b, *args, **keywords)
        sources = self._source if isinstance(self._source, tuple) else (self._source,)
        inputs = tuple(filter(needs_gradient, (*sources, b)))
        return attached(result, inputs, refusal_for(method.__qualname__)) if inputs else result

    return cast("Solve", solve)
