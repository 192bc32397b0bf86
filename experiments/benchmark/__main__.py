"""The benchmark's command line."""

import sys

import click

from experiments.benchmark.timing import pin_to_one_core

only_option = click.option("--only", default="", help="Just the jobs whose name contains this.")
against_option = click.option(
    "--against",
    type=click.Path(exists=True, file_okay=False),
    help="Another checkout of the library, to time in turn with this one.",
)


@click.group()
def main() -> None:
    """Time the library. The public networks are read from CONGESTION_DATA."""


@main.command()
@only_option
@click.option("--seed", default=0, help="Draws the sizes between the ends of each range.")
def ratios(only: str, seed: int) -> None:
    """Race the alternatives, and fail if a target is missed at any size."""
    pin_to_one_core()
    from experiments.benchmark.races import report

    sys.exit(0 if report(only, seed) else 1)


@main.command()
@only_option
def matrix(only: str) -> None:
    """Time every feature through every interface, at three sizes."""
    from experiments.benchmark.matrix import report

    report(only)


@main.command()
@only_option
def targets(only: str) -> None:
    """Measure the targets that need no peer, and fail if one is missed. It needs two idle cores."""
    from experiments.benchmark.targets import report

    sys.exit(0 if report(only) else 1)


@main.command()
@against_option
@only_option
def congested(against: str | None, only: str) -> None:
    """Time the solver under congestion and with two classes, and fail if a target is missed.

    The targets for congestion are against a checkout of version 0.1.0.
    """
    pin_to_one_core()
    from experiments.benchmark.congested import report

    sys.exit(0 if report(against, only) else 1)


@main.command()
@against_option
@only_option
def readers(against: str | None, only: str) -> None:
    """Time reading networks of 2,000 to 200,000 links, and fail if a target is missed."""
    pin_to_one_core()
    from experiments.benchmark.readers import report

    sys.exit(0 if report(against, only) else 1)


@main.command()
@only_option
def remedies(only: str) -> None:
    """Time the logit equilibrium, least-revenue tolls and the scan for Braess links on cities."""
    pin_to_one_core()
    from experiments.benchmark.remedies import report

    report(only)


if __name__ == "__main__":
    main()
