"""MLX's arrays. Their memory is the host's too, so they are read in place as NumPy arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_array(x: object) -> bool:
    mx = sys.modules.get("mlx.core")
    return mx is not None and isinstance(x, mx.array)


def _refuse_if_traced(x: Any, name: str) -> None:
    """MLX would take the result for a constant, and silently give a gradient of zero.

    It has no query for this, but it refuses to evaluate a traced array asynchronously.
    """
    mx = sys.modules["mlx.core"]
    try:
        mx.async_eval(mx.stop_gradient(x, stream=mx.cpu))
    except ValueError as error:
        raise NotImplementedError(
            f"{name} is being traced by an MLX transformation such as grad or compile, which "
            "cannot follow Spargel; call Spargel outside it, or pass np.array(x) inside an "
            "mx.custom_function"
        ) from error


def to_numpy(x: Any, name: str) -> NDArray[Any]:
    """A read-only view. NumPy has no bfloat16, so that becomes float32."""
    mx = sys.modules["mlx.core"]
    _refuse_if_traced(x, name)
    array = np.asarray(x.astype(mx.float32) if x.dtype == mx.bfloat16 else x)
    array.flags.writeable = False
    return array


def from_numpy(x: NDArray[Any]) -> Any:
    """Keeps the type. Left to itself, MLX would round double precision to single."""
    mx = sys.modules["mlx.core"]
    if x.dtype == np.complex128:
        raise TypeError("the result is complex128, which MLX lacks; use A.astype(np.complex64)")
    return mx.array(x, mx.float64 if x.dtype == np.float64 else None)
