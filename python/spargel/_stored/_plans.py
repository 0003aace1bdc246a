"""The plans that a matrix keeps for its products. Hold the context's lock."""

from collections.abc import Callable
from typing import Any

from .._binding import _c
from .._binding._c import lib
from .._binding._errors import check
from .._operands._arrays import Kind
from .._runtime._device import Handle
from .._runtime._lifetimes import Graph
from ._storage import Storage

MOST_RECENT_PLANS = 8

ONE, ZERO = _c.Scalar(1), _c.Scalar(0)

# It gets the matrix and the plan's key.
Maker = Callable[[Storage, Any], Handle]


class Plan:
    def __init__(self, A: Storage, handle: Handle) -> None:
        self.handle = handle
        self.stamp = A.stamp
        self.is_captured = False

    def __str__(self) -> str:
        info = _c.PlanInfo()
        check(lib.spargel_plan_describe(self.handle, info))
        return str(info.description.decode())

    def update(self, A: Storage) -> None:
        check(lib.spargel_plan_update_values(self.handle))
        self.stamp = A.stamp


def capture(A: Storage, kind: Kind, *arrays: Any) -> Graph | None:
    """The CUDA graph that a product goes into, if any, which then keeps these operands alive.

    The context must already follow their stream.
    """
    graphs = A.device.context.graphs
    graph = graphs.current() if graphs.can_capture or graphs.live else None
    if graph:
        A.note_captured(graph)
        graph.keep(*kind.loans, *(() if kind.reserves_for_graphs else arrays))
    return graph


def current(
    A: Storage, plans: dict[object, Any], key: object, make: Maker, graph: Graph | None
) -> Handle:
    """Returns the plan for `key`, made if need be, and up to date with A's values.

    A plan that was captured is left to the graphs, whose replays may overlap any later product.
    """
    plan: Plan | None = plans.get(key)
    if plan is None or (plan.is_captured and not graph):
        plan = plans[key] = Plan(A, make(A, key))
    elif plan.stamp != A.stamp and graph:  # only a replay runs this update
        check(lib.spargel_plan_update_values(plan.handle))
    elif plan.stamp != A.stamp:
        plan.update(A)
    if graph:
        plan.is_captured = True
        graph.keep(plan)
        A.on_change(graph, plan.update)
    return plan.handle


def recent(A: Storage, key: object, make: Maker, graph: Graph | None) -> Handle:
    """Like `current`, but keeps only the latest few plans, since each dense shape needs its own."""
    plans = A.recent_plans
    if key in plans:
        plans[key] = plans.pop(key)
    elif len(plans) == MOST_RECENT_PLANS:
        del plans[next(iter(plans))]
    return current(A, plans, key, make, graph)
