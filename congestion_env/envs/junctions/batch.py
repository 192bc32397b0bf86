"""Many copies of a day with a choice at every junction, in arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, read_only, snapshot
from congestion_env.catalogue.loading import game_of
from congestion_env.checks import InputError
from congestion_env.compiled.program import Programmed
from congestion_env.envs.config import MAX_COPIES, RENDER_MODES, refuse_settings
from congestion_env.envs.junctions import steps
from congestion_env.envs.junctions.conditions import Conditions
from congestion_env.envs.junctions.departures import Departures
from congestion_env.envs.junctions.others import Others
from congestion_env.envs.junctions.readings import Readings
from congestion_env.envs.junctions.screen import Screen
from congestion_env.envs.junctions.timing import timing_of
from congestion_env.envs.junctions.ways import exits_of, streets_of
from congestion_env.envs.junctions.world import longer, new_log, new_state, setup_of
from congestion_env.envs.roles import roles_of_drivers
from congestion_env.envs.scenarios import checked_source, draw_episode
from congestion_env.envs.seeds import Seeds, first_given
from congestion_env.envs.vector_game import Info, Seed, as_actions
from congestion_env.games.cohorts import MAX_AGENTS
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.queues.drive import with_players


class JunctionBatch(Readings, Programmed):
    """Copies of one day, in arrays of [copy, agent, ...]. Below, X is the most exits of any node.

    A step moves the clock by ``tick``, while the queues keep exact times. A player is asked before
    the tick in which it may reach a fork: a node with several allowed exits. If it may then reach
    another in that tick, the next step asks again and leaves its copy's clock where it is.

    Actions:
        An exit from 0 to X - 1, as in ``exits``. One is allowed if its link is open and leads to
        the destination without entering a closed zone. With n allowed, a masked action a means
        the one at position a mod n among them. Who is not asked has only action 0, a no-op.

    Observations:
        Read-only float32, with times in units of ``time_scale``. For each exit, 1 if it is allowed,
        the free time of the quickest way through it, the wait on its link, and the waits on the
        rest of that way; zeros if it is not. Then the soonest time at the fork since the day's
        start, and the fork's and the destination's positions over the number of nodes. Who is not
        asked sees a 1 and then zeros.

    Rewards:
        Minus the time on the road in the tick, the tolls paid in it, and on arrival the cost of
        being early or late; over ``reward_scale``. They add up to minus the trip's cost.

    End:
        An agent is terminated from the tick of its arrival on. After ``max_cycles`` ticks the rest
        are truncated: they drive on through the queues by the way that is quickest on empty roads,
        and their last reward charges that. A copy that is over waits for the others.

    Args:
        game: A game with players and a day; or a name or path for `load_game`, with ``settings``.
        others, steered, warm_up, start: As in `batch_env`. The others choose a route and a slot,
            and learn from each finished day. A reset with a seed takes them back to the warm-up.
        tick: By default the shortest free time above 0, kept between 1/200 and 1/20 of the day's
            span plus its longest trip on empty roads.
        max_cycles: By default the span, and twice a bound on a trip if all ignore the queues.
        departures: A time in the day's span for each agent. By default they are drawn evenly.
        scenario: As in `batch_env`, but its rounds are the day's ticks.
        render_mode: "ansi", "human" or "rgb_array", for the first copy.

    Attributes:
        exits: The link that each action takes, [node, X]; -1 where there is none.
        steered, pairs: Each agent's position in the game, and its pair.
        time_scale: The mean trip on empty roads, or ``tick`` if that is longer.

    Examples:
        >>> from congestion_env import Day, batch_env
        >>> env = batch_env("grid", copies=4, junctions=True, players=50, day=Day(0, 10))
        >>> observations, info = env.reset(seed=0)
        >>> while not env.ended:
        ...     *_, terminated, truncated, info = env.step(env.reference("current_queues"))
        >>> terminated.shape, bool(terminated.all())
        ((4, 50), True)
    """

    def __init__(
        self,
        game: Game | str,
        copies: int = 1,
        *,
        others: Any = None,
        steered: Iterable[int] | float | None = None,
        warm_up: int = 0,
        start: Any = None,
        tick: float | None = None,
        max_cycles: int | None = None,
        departures: Any = None,
        scenario: Any = None,
        reward_scale: float = 1.0,
        dict_observations: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.game = game = with_players(game_of(JunctionBatch, game, settings, ()), "junctions")
        self.copies = checks.count("copies", copies, most=MAX_COPIES)
        checks.count("copies × players", self.copies * game.agents, most=MAX_AGENTS)
        self.reward_scale = checks.number("reward_scale", reward_scale, positive=True)
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode, self.scenario = render_mode, snapshot(scenario)
        roles = roles_of_drivers(game, steered, others)
        warm_up = checks.count("warm_up", warm_up, least=0)
        # Without learners, this refuses what is meant for them.
        wanted = roles.learners or warm_up or start is not None
        self._others = Others(roles, self.copies, warm_up, start) if wanted else None
        self.steered = read_only(roles.steered)
        self.agents, self.pairs = self.steered.size, read_only(game.agent_pairs[self.steered])
        self._departures = Departures(game, self.steered, self._others, departures)
        streets = streets_of(game)
        fixed = isinstance(self.scenario, Scenario | None)
        self._conditions = Conditions(game, streets, [self.scenario if fixed else None])
        self.tick, ticks, self.time_scale = timing_of(game, streets, self._conditions.ways, tick)
        self.max_cycles = ticks if max_cycles is None else max_cycles
        self.exits = read_only(exits_of(streets))
        self._screen = Screen(self.copies, self.agents, self.exits.shape[1], dict_observations)
        self.observation_space: spaces.Space[Any] = self._screen.space
        self.action_space = spaces.Discrete(self.exits.shape[1])
        chain = self._others.chain if self._others else np.zeros(0, np.int32)
        scales = self.tick, self.time_scale, self.reward_scale
        self._setup = setup_of(game, streets, self.steered, scales, chain)
        self._state = new_state(self._setup, self.copies)
        self._log = new_log(
            self.copies if self._others and self._others.probing else 1, game.agents
        )
        self._seeds, self._started, self._ended = Seeds(self.copies), False, False
        self.np_random = np.random.default_rng()

    @property
    def max_cycles(self) -> int:
        """The most ticks in an episode."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, ticks: int) -> None:
        self._max_cycles = checks.count("max_cycles", ticks)

    @property
    def scenario(self) -> Any:
        """Where the coming episodes' scenarios come from."""
        return self._source

    @scenario.setter
    def scenario(self, source: Any) -> None:
        self._source = checked_source(source)

    def reset(
        self, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Start a day in every copy, with seeds as in `batch_env`.

        ``options`` may give "scenario" and "departures" for this episode.
        """
        checks.instance("options", options, Mapping | None, "a dict")
        given = dict(options or {})
        refuse_settings({key: None for key in given if key != "departures"}, type(self))
        seeds = self._seeds.following(seed)
        _, drawn = draw_episode(self.scenario, given, seeds)
        conditions = self._conditions
        if drawn != conditions.scenarios:
            conditions = Conditions(self.game, self._setup.streets, drawn, conditions)
        restart = not self._started or any(
            each is not None for each in np.ravel(np.array(seed, object))
        )
        departures, marks = self._departures.set_out(seeds, given.get("departures"), restart)
        ticks = ((departures - self._setup.start) / self.tick).astype(np.int64)
        self._weights = conditions.weights(self.game, ticks)
        self._conditions, self._seeds.last, self._started = conditions, seeds, True
        self._log.used[:], self._ended = 0, False
        vars(self).pop("_world", None)
        steps.reset_all(self._world, conditions.first, departures, self._weights, marks)
        if (first := first_given(seed)) is not None:
            self.np_random = np.random.default_rng(first)
        return self._screen.show(self._world), {}

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, Info]:
        """Take the answers and move on. A bad action raises `InputError` and changes nothing.

        Returns observations, rewards, terminations, truncations and an info, which once every copy
        is over has their "metrics".
        """
        if not self._started or self._ended:
            raise InputError("no episode is in progress: call reset()")
        shape = self.copies, self.agents
        given = np.ascontiguousarray(as_actions(actions, shape, self.action_space), np.int64)
        if (refused := steps.first_outside(given, self.exits.shape[1])) >= 0:
            copy, agent = divmod(refused, self.agents)
            raise InputError(
                f"the action {given[copy, agent]} of agent {agent} in copy {copy} is not in "
                f"{self.action_space}"
            )
        rewards, state = np.empty(shape), self._state
        outcome = steps.step_all(self._world, False, self._max_cycles, given, rewards)
        while outcome == steps.LOG_FULL:
            self._log = longer(self._log)
            del self._world
            outcome = steps.step_all(self._world, True, self._max_cycles, given, rewards)
        self._ended = outcome == steps.ALL_OVER
        if self.render_mode == "human":
            self.render()
        info: Info = {"metrics": self.figures()} if self._ended else {}
        if info and self._others:
            paid = self._paid()[:, self._setup.players["seat"]]
            self._others.learn(self._world, self._conditions.first, self._weights, paid)
        return (
            self._screen.show(self._world),
            rewards,
            state.terminated.copy(),
            state.truncated.copy(),
            info,
        )

    def close(self) -> None:
        """There is nothing to release."""
