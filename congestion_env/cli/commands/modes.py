"""`congestion modes`."""

from typing import Any

import click

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams


@click.command("modes")
@arguments.game_argument
@arguments.learner_option
@click.option("--count", default=3, show_default=True, help="How many modes to find.")
@click.option(
    "--spectrum",
    type=click.IntRange(1),
    metavar="ROUNDS",
    help="Give the Lyapunov exponents of a run of so many rounds instead.",
)
@click.option("--burn-in", default=0, help="With --spectrum, rounds to play first.")
@arguments.delay_option
@arguments.tolls_option
@arguments.start_option
@arguments.seed_option
@arguments.out_option
@arguments.overwrite_option
@arguments.json_option
def command(
    game: str,
    learner: str,
    spectrum: int | None,
    burn_in: int,
    out: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find how play at rest on GAME answers a disturbance, and on which links.

    \b
    Examples:
      congestion modes grid --learner hedge:eta=0.4 --out swing
      congestion modes parallel_links:demand=30 --learner hedge:eta=1 --spectrum 2000
    """
    from congestion_env.dynamics.modes import modes
    from congestion_env.dynamics.spectrum import lyapunov_spectrum
    from congestion_env.plots.modes import plot_modes

    if burn_in and spectrum is None:
        raise InputError("--burn-in goes with --spectrum")
    with streams.prints_diverted():
        loaded, rule = arguments.game_from(game, None), arguments.learner_from(learner)
        files = ["summary.json", *["modes.png"] * (spectrum is None)]
        paths = arguments.output_paths(out, files, overwrite)
        if spectrum is not None:
            exponents = lyapunov_spectrum(loaded, rule, rounds=spectrum, burn_in=burn_in, **options)
            rows: list[dict[str, Any]] = [{"exponent": each} for each in exponents.tolist()]
        else:
            found = modes(loaded, rule, **options)
            parts = found.eigenvalues, found.kinds, found.link_shapes
            rows = [
                {
                    "size": float(abs(value)),
                    "real": float(value.real),
                    "imaginary": float(value.imag),
                    "kind": kind,
                    "link": int(abs(shape).argmax()),
                }
                for value, kind, shape in zip(*parts, strict=True)
            ]
            if paths and rows:
                plot_modes(found).savefig(paths[1], dpi=120)
        if paths:
            display.write_json(paths[0], rows)
    if as_json:
        click.echo(display.to_json(rows))
    elif rows:
        display.print_table(f"{learner} on {loaded}", ([*r.values()] for r in rows), [*rows[0]])
    else:
        click.echo(f"On {loaded.name}, no small disturbance of {learner} reaches the traffic")
