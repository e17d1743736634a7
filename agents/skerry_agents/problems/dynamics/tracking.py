"""The state at the end of each trajectory, with its uncertainty: where a forecast starts."""

from dataclasses import dataclass, replace

import numpy as np

from skerry_agents.problems.dynamics.fitting.likelihood import Likelihood
from skerry_agents.problems.dynamics.integration.integrator import FINE, simulate
from skerry_agents.problems.dynamics.integration.program import program_of
from skerry_shared.models.dynamics import forecasting
from skerry_shared.models.dynamics.filtering import Belief, StateSpace
from skerry_shared.models.dynamics.findings import Ending
from skerry_shared.models.dynamics.system import System, initial_name
from skerry_shared.models.dynamics.trajectory import Trajectory


@dataclass
class CompiledSpace(StateSpace):
    """It integrates with the kernel, which a worker has and a reader of results may not."""

    def __post_init__(self) -> None:
        # Parameters that are initial values act no more, and the state takes their place.
        self._acting = [place for place, name in enumerate(self.parameters) if name not in self._starts]
        names = [*self._starts, *(self.parameters[place] for place in self._acting)]
        self._program = program_of(System(self.system.rates), [self.time, *self.inputs], names)
        self._places = np.array([*range(self.states), *(self.states + place for place in self._acting)])

    @property
    def _starts(self) -> list[str]:
        return [initial_name(state) for state in self.system.rates]

    def flow(self, belief: Belief, run: Trajectory, row: int) -> Belief:
        rows = slice(row - 1, row + 1)
        step = Trajectory(run.times[rows], np.empty((2, self.states)), run.inputs[rows], run.weights[rows])
        vars(step)["pieces"] = run.pieces[rows]
        end = simulate(self._program, belief.mean[self._places], step, self.scales, FINE)[1]
        return Belief(end[:, 0], end[:, 1:] @ belief.root[self._places])


def state_space(likelihood: Likelihood, spent: int) -> CompiledSpace:
    """With noise that allows for the `spent` parameters, and with no diffusion."""
    system, rows = likelihood.system, sum(int(run.seen.sum()) for run in likelihood.runs)
    widening = np.sqrt(rows / max(rows - spent, 1))
    noise = {
        system.channels[channel]: own if own.known else own.model_copy(update={"scale": own.scale * widening})
        for channel, own in likelihood.noise.items()
    }
    time, *inputs = likelihood.known
    return CompiledSpace(
        system, time, inputs, likelihood.names, likelihood.scales, noise, 0 * likelihood.scales
    )


def with_diffusion(space: CompiledSpace, likelihood: Likelihood) -> CompiledSpace:
    """Divide the misses of a filtered fit between the measurements and the states.

    A local level that is filtered with gain g has g^2 of its misses' variance as its own, and 1 - g as noise.
    """
    values, gain = np.concatenate([run.values for run in likelihood.runs]), likelihood.gain
    noises = zip(space.noise.values(), values.T, strict=True)
    variances = np.array([np.mean(own.spread(column[np.isfinite(column)]) ** 2) for own, column in noises])
    quieter = np.sqrt(max(1 - gain, 0.01))
    noise = {name: own.model_copy(update={"scale": own.scale * quieter}) for name, own in space.noise.items()}
    return replace(space, noise=noise, diffusion=gain**2 * variances / likelihood.runs[0].step)


def ending(
    space: StateSpace, likelihood: Likelihood, run: Trajectory, parameters: Belief, filtered: bool
) -> Ending:
    last = run.measured_rows - 1
    end = likelihood.path(parameters.mean, run, likelihood.gain)[last, : space.states]
    state, root = end[:, 0], np.vstack([end[:, 1:] @ parameters.root, parameters.root])
    if likelihood.gain:
        state = np.where(run.seen[last], state + likelihood.gain * (run.values[last] - state), state)
    if likelihood.gain and filtered:
        past = run.take(slice(max(last + 1 - forecasting.FILTERED_ROWS, 0), last + 1))
        belief, cost = forecasting.after(space, space.started(parameters, past), past)
        state, root = (belief.mean[: space.states], belief.root) if cost < np.inf else (state, root)
    return Ending(
        times=run.times[last:].tolist(),
        inputs=run.pieces[last:, :, 0].tolist(),
        state=state.tolist(),
        root=np.nan_to_num(root, posinf=0, neginf=0).tolist(),
    )
