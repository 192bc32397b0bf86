"""The reference policies: the shortest route on empty roads, or on the queues as they are."""

import numpy as np

from congestion_env.arrays import Ints
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import allocating_kernel
from congestion_env.envs.junctions.sight import link_time
from congestion_env.envs.junctions.world import World
from congestion_env.games.network import new_search, search_from

REFERENCES = ("free_flow", "current_queues")


@allocating_kernel
def quickest_exits(bundle: Bundle[World], on_queues: bool, actions: Ints) -> None:
    """Set, in [copy, agent], the exit on the quickest way, on empty roads or on current queues."""
    setup, state, phases, ways, _ = bundle.contents
    streets, search = setup.streets, new_search(setup.streets.back)
    arcs = np.empty(ways.link.shape[1:], np.int32)
    searched_for, link_times = np.full(streets.goals.size, -1), np.empty(streets.heads.size)
    copy = -1
    for question in state.questions[: state.progress[0].asked]:
        clock, goal, node = state.clocks[question.copy], question.goal, question.node
        if on_queues and question.copy != copy:
            last_exits, free_time = state.last_exits[question.copy], phases.free_time[clock.phase]
            for link in range(link_times.size):
                link_times[link] = link_time(last_exits[link], free_time[link], clock.began)
                link_times[link] += 0 if phases.capacity[clock.phase, link] else np.inf
        copy, chosen = question.copy, np.int64(ways.link[phases.map[clock.phase], goal, node])
        if on_queues and searched_for[goal] != copy:
            search_from(streets.back, link_times, streets.goals[goal], search)
            searched_for[goal] = copy
            for each in range(search.arrival.size):
                arcs[goal, each] = search.arrival[each]
        if on_queues:
            chosen = np.int64(streets.back.link[arcs[goal, node]])
        exit = 0
        while streets.out.link[streets.out.first_arc[node] + exit] != chosen:
            exit += 1
        actions[copy, question.seat] = exit
