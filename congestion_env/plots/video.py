"""Writing frames as a GIF or an MP4."""

import contextlib
import importlib.util
import itertools
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from congestion_env.checks import InputError
from congestion_env.plots.network import COLOURS

Frames = Iterator[NDArray[np.uint8]]  # each [row, column, RGB]
# A GIF counts in hundredths of a second, and viewers slow down a frame that lasts only one.
MAX_FPS = 50


def writer_for(path: str | Path) -> Callable[[Frames, Path, float], None]:
    """What writes frames at some rate, in the format that ``path`` ends in."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".mp4"):
        raise InputError(f"an animation's file must end in .gif or .mp4, not {str(path)!r}")
    return _write_gif if suffix == ".gif" else partial(_write_mp4, ffmpeg())


def ffmpeg() -> str:
    """The program that comes with the ``video`` extra, or else the system's."""
    if importlib.util.find_spec("imageio_ffmpeg"):
        import imageio_ffmpeg

        with contextlib.suppress(RuntimeError):  # it has no build for some platforms
            return str(imageio_ffmpeg.get_ffmpeg_exe())
    if found := shutil.which("ffmpeg"):
        return found
    raise InputError("an MP4 needs ffmpeg: pip install 'congestion-env[video]', or write a GIF")


def _write_gif(frames: Frames, path: Path, fps: float) -> None:
    from PIL import Image

    palette = Image.new("P", (1, 1))
    palette.putpalette(_palette().tobytes())
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    duration = 10 * round(100 / fps)
    first.save(path, save_all=True, append_images=rest, duration=duration, loop=0, optimize=False)


def _palette() -> NDArray[np.uint8]:
    """One for all frames, so that a cost keeps its colour: the scale, its tints, and greys."""
    from matplotlib import colormaps

    scale = colormaps[COLOURS](np.linspace(0, 1, 160))[:, :3]
    tints = [1 - strength * (1 - scale[::6]) for strength in (1 / 3, 2 / 3)]
    greys = np.linspace(0, 1, 16).repeat(3).reshape(-1, 3)
    colours: NDArray[np.uint8] = (255 * np.vstack([scale, *tints, greys])).round().astype(np.uint8)
    return colours


def _write_mp4(program: str, frames: Frames, path: Path, fps: float) -> None:
    rows, columns, _ = (first := next(frames)).shape
    given = f"-f rawvideo -pix_fmt rgb24 -s {columns}x{rows} -r {fps} -i -"
    made = "-pix_fmt yuv420p -crf 18 -movflags +faststart"  # what browsers and slides play
    command = [program, "-loglevel", "error", *given.split(), *made.split(), str(path.resolve())]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
        with contextlib.suppress(BrokenPipeError), process:  # its status tells of a failure
            assert process.stdin
            process.stdin.writelines(each.tobytes() for each in itertools.chain([first], frames))
        if process.returncode:
            log.seek(0)
            raise InputError(f"ffmpeg failed: {log.read().decode(errors='replace').strip()[-300:]}")
