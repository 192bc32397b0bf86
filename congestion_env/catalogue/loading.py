"""Games by name, by path, or from tables and graphs."""

import functools
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from congestion_env import checks
from congestion_env.arrays import snapshot
from congestion_env.catalogue.built_in import BUILT_IN
from congestion_env.catalogue.public import CREDIT, fetch, public_networks
from congestion_env.checks import InputError
from congestion_env.formats.cells import is_frame
from congestion_env.formats.detection import link_files, read_game
from congestion_env.formats.text import files_in
from congestion_env.games.game import OPTIONS, Game


def load_game(source: Any, **settings: Any) -> Game:
    """A game by name, or from a path, a DataFrame of links or a networkx graph.

    A name is that of a built-in game, of a network in the folder named by CONGESTION_DATA, or of
    a public network, which is downloaded once. A path leads to TNTP, .net, GMNS, GraphML or CSV
    files.

    ``settings`` are the game's own parameters and the options of `Game.replace`, such as
    ``players``. For any network but a .net file, ``demand`` may be the demand table, as a CSV
    file's path or a DataFrame, or "gravity" for synthetic demand.

    Examples:
        >>> load_game("two_links", b=0.7, demand=15)
        Game(two_links, links=2, pairs=1, demand=15, non-atomic)
        >>> load_game("braess", players=4200)
        Game(braess, links=5, pairs=1, demand=1, players=4200)
    """
    if isinstance(source, Game):
        return source.replace(**settings) if settings else source
    shared = {key: settings.pop(key) for key in OPTIONS if key in settings}
    if isinstance(source, str) and source in BUILT_IN:
        make = functools.partial(BUILT_IN[source], shared)
        built = checks.call_with(make, settings, source, OPTIONS)
        built.recipe = snapshot(settings | shared)
        return built
    demand = shared.get("demand")
    is_table = isinstance(demand, str | os.PathLike | Mapping) or is_frame(demand)
    located, notes = _located(source)
    game = read_game(located, shared.pop("demand") if is_table else None, settings, notes)
    return game.replace(**shared) if shared else game


def game_of(environment: type, source: Any, settings: dict[str, Any], also: Iterable[str]) -> Game:
    """`load_game` with an environment's spare keywords, one of which may be its own, misspelt."""
    if "source" in settings:
        raise InputError("an environment takes its game as game=, not source=")
    try:
        return load_game(source, **settings)
    except checks.UnknownNameError as error:
        if error.name in settings:
            own = [*checks.keywords(environment), *also]
            checks.one_of("option", error.name, [*own, *error.known])
        raise


def game_names() -> set[str]:
    """The names that `load_game` knows."""
    return {*BUILT_IN, *local_networks(), *public_networks()}


def local_networks() -> dict[str, Path]:
    """The networks in the folder named by CONGESTION_DATA, and in net/ and gmns/ beside it."""
    if not os.environ.get("CONGESTION_DATA"):
        return {}
    data = Path(os.environ["CONGESTION_DATA"]).expanduser().resolve()
    inside = [data / name for name in ("tntp", "net", "gmns")]
    networks: dict[str, Path] = {}
    for folder in (data, *inside, data.parent / "net", data.parent / "gmns"):
        for path in files_in(folder).values() if os.path.isdir(folder) else ():
            with suppress(InputError):  # a file, or a folder that is not ours to read
                if path.suffix.lower() == ".net":
                    networks.setdefault(path.stem, path)
                elif path not in inside and link_files(path):
                    networks.setdefault(path.name, path)
    return networks


def _located(source: Any) -> tuple[Any, list[str]]:
    """The path that a name stands for, and the terms of a public network."""
    if not isinstance(source, str | os.PathLike):
        return source, []
    path = Path(os.path.expanduser(source))
    is_name = isinstance(source, str) and path.name == source and not path.suffix
    if not is_name or (source and os.path.exists(path)):
        return path, []
    local, public = local_networks(), public_networks()
    here, published = (_spelling(str(source), names) for names in (local, public))
    if not here and not published:
        try:
            checks.one_of("game", source, {**BUILT_IN, **local, **public})
        except InputError as error:
            folder = os.environ.get("CONGESTION_DATA") or "not set"
            where = f"Networks are also looked up in the folder named by CONGESTION_DATA ({folder})"
            raise InputError(f"{error}. {where}") from None
    return local[here] if here else fetch(published), [CREDIT] if published else []


def _spelling(name: str, known: Mapping[str, object]) -> str:
    """``name`` in the letter case that ``known`` has it in, or "" if it is not there."""
    return name if name in known else {each.lower(): each for each in known}.get(name.lower(), "")
