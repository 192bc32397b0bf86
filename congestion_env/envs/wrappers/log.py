"""The tables that stacked metric wrappers fill together."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from congestion_env import checks
from congestion_env.envs.wrappers.board import Board
from congestion_env.output import claim

if TYPE_CHECKING:
    import pandas as pd

# Each table, and the columns that identify one of its rows.
KEYS = {
    "steps": ["episode", "round"],
    "episodes": ["episode"],
    "agents": ["episode", "agent"],
    "agent_steps": ["episode", "round", "agent"],
}


class Source(Protocol):
    """A wrapper, as the log sees it."""

    burn_in: int

    def table(self, name: str) -> "pd.DataFrame":
        """Its columns of a table."""

    def own_summary(self) -> dict[str, Any]:
        """Its metrics over the latest episode."""


class Log:
    """What the wrappers of one environment have measured, as DataFrames.

    Episodes and rounds count from 0. An episode in progress is included as it stands.
    """

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self.board: Board | None = None

    @property
    def steps(self) -> "pd.DataFrame":
        """A row for each logged round. A metric is over the episode up to that round."""
        return self._table("steps")

    @property
    def episodes(self) -> "pd.DataFrame":
        """A row for each episode."""
        return self._table("episodes")

    @property
    def agents(self) -> "pd.DataFrame":
        """A row for each agent in each episode."""
        return self._table("agents")

    @property
    def agent_steps(self) -> "pd.DataFrame":
        """A row for each agent in each logged round, from wrappers with ``agent_steps=True``."""
        return self._table("agent_steps")

    @property
    def summary(self) -> dict[str, Any]:
        """The latest episode's metrics, keyed as in `Run.summary`."""
        return {key: value for each in self.sources for key, value in each.own_summary().items()}

    def save(self, folder: str | Path, format: str = "csv", overwrite: bool = False) -> list[Path]:
        """Write the tables that have rows to ``folder``, as "csv" or "parquet"."""
        checks.one_of("format", format, ("csv", "parquet"))
        tables = {f"{name}.{format}": t for name in KEYS if len(t := self._table(name))}
        paths = claim(folder, tables, overwrite)
        for path, table in zip(paths, tables.values(), strict=True):
            getattr(table, f"to_{format}")(path, index=False)
        return paths

    def _table(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        keys = KEYS[name]
        ordered = sorted(self.sources, key=lambda source: type(source).__name__, reverse=True)
        parts = [t.set_index(keys) for source in ordered if len(t := source.table(name))]
        if not parts:
            return pd.DataFrame(columns=keys)
        joined = functools.reduce(_join, parts).reset_index()
        return joined.sort_values(
            [key for key in keys if key != "agent"], kind="stable", ignore_index=True
        )


def _join(left: "pd.DataFrame", right: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    return pd.concat([left, right.drop(columns=left.columns, errors="ignore")], axis=1)
