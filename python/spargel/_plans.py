"""The plans that a matrix keeps for its products. Hold the context's lock."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import _c
from ._c import lib
from ._device import Handle
from ._storage import Storage

# Packing costs about as much as this many products. After them, the plan expects many more.
PRODUCTS_BEFORE_PACKING = 50
MOST_RECENT_PLANS = 8

ONE, ZERO = _c.Scalar(1), _c.Scalar(0)

# It gets the matrix, the plan's key, and whether many products will follow.
Maker = Callable[[Storage, Any, bool], Handle]


class Plan:
    def __init__(self, A: Storage, handle: Handle, *, is_final: bool) -> None:
        self.handle = handle
        self.version = A.version
        self.is_final = is_final or A.packing is not None
        self.products = 0  # since the values last changed

    def __str__(self) -> str:
        info = _c.PlanInfo()
        _c.check(lib.spargel_plan_describe(self.handle, info))
        return str(info.description.decode())


def current(
    A: Storage, plans: dict[object, Any], key: object, make: Maker, is_final: bool = False
) -> Handle:
    """Up to date with A's values."""
    plan: Plan | None = plans.get(key)
    if plan is None or plan.handle.context is not A.device.context:
        plan = plans[key] = Plan(A, make(A, key, False), is_final=is_final)
    elif plan.version != A.version:
        _c.check(lib.spargel_plan_update_values(plan.handle))
        plan.version, plan.products = A.version, 0
    elif not plan.is_final and plan.products >= PRODUCTS_BEFORE_PACKING:
        with suppress(MemoryError):  # the old plan still serves
            plan.handle = make(A, key, True)
        plan.is_final = True
    plan.products += 1
    return plan.handle


def recent(A: Storage, key: object, make: Maker, *, is_final: bool) -> Handle:
    """The same for products of matrices, whose keys have no end: only the latest few are kept."""
    plans = A.recent_plans
    if key in plans:
        plans[key] = plans.pop(key)
    elif len(plans) == MOST_RECENT_PLANS:
        del plans[next(iter(plans))]
    return current(A, plans, key, make, is_final)
