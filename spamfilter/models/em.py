"""The model-independent loop of expectation-maximization."""

from collections.abc import Callable
from dataclasses import dataclass

type ObjectiveCallback = Callable[[float], None] | None


@dataclass(frozen=True)
class EMResult[State]:
    state: State
    objectives: list[float]  # before each step


def run_em[State](
    step: Callable[[State], tuple[State, float]],
    start: State,
    *,
    tolerance: float,
    max_iterations: int,
    absolute_tolerance: float = 0,
    observe: ObjectiveCallback = None,
) -> EMResult[State]:
    """Iterate `step` from `start`. `step(state)` returns the next state and `state`'s objective.

    Stop after `max_iterations`, or when the objective changes by at most `absolute_tolerance` +
    `tolerance`·|objective|. `observe` is called with each objective.
    """
    state = start
    objectives: list[float] = []
    while len(objectives) < max_iterations:
        state, objective = step(state)
        objectives.append(objective)
        if observe:
            observe(objective)
        threshold = absolute_tolerance + tolerance * abs(objective)
        if len(objectives) > 1 and abs(objective - objectives[-2]) <= threshold:
            break
    return EMResult(state, objectives)
