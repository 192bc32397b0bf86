"""A folder of results: a JSON file for each run, and for each study a list of its runs."""

import json
import os
import re
import time
import uuid
from pathlib import Path

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.output import make_folder, path_of
from congestion_env.studies.runner.fingerprints import digest
from congestion_env.studies.runner.spec import Settings
from congestion_env.studies.runner.trials import FORMAT


def write_atomically(path: Path, data: bytes) -> None:
    """Write ``path`` so that a reader, or a kill, never leaves or meets a part of it."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def new_manifest(name: str, runs: list[Settings]) -> Settings:
    """A study's name, and the key, labels and seed of each of its runs. Its id hashes them."""
    stem = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).strip("._-")[:60] or "study"
    study = f"{stem}-{digest([name, runs])[:8]}"
    return {"format": FORMAT, "id": study, "name": name, "started": time.time(), "runs": runs}


class Store:
    """The results in ``folder``. Files are named by their settings, so studies can share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = path_of("folder", folder)

    def begin(self, manifest: Settings) -> None:
        """Make sure that results can be written, and note which runs the study has."""
        for part in (self.folder, self.folder / "runs", self.folder / "studies"):
            make_folder(part)
        write_atomically(self.folder / "studies" / f"{manifest['id']}.json", _encoded(manifest))

    def table_path(self, manifest: Settings) -> Path:
        """Where a study's table goes."""
        return self.folder / f"{manifest['id']}.parquet"

    def run_path(self, key: str) -> Path:
        """Where a run's record goes."""
        return self.folder / "runs" / f"{key}.json"

    def save(self, record: Settings) -> None:
        """Store a run's record."""
        write_atomically(self.run_path(record["key"]), _encoded(record))

    def load(self, key: str) -> Settings | None:
        """A run's record; None if it is absent or damaged."""
        record = _decoded(self.run_path(key))
        return record if record and record.get("key") == key else None

    def set_aside(self, key: str) -> bool:
        """Rename the file of a run that `load` could not read. Returns whether there was one."""
        try:
            self.run_path(key).replace(self.run_path(key).with_suffix(".damaged"))
        except FileNotFoundError:
            return False
        return True

    def manifest(self, study: str | None) -> Settings:
        """That of the study with this id, or the latest with this name."""
        found = []
        for path in (self.folder / "studies").glob("*.json"):
            manifest = _decoded(path)
            if manifest is None:
                raise InputError(f"{path} is damaged, or not in format {FORMAT}; run it again")
            found.append(manifest)
        found.sort(key=lambda each: each["started"])
        names = {each["name"]: each for each in found}
        if not names:
            raise InputError(f"there is no study in {self.folder}")
        if study is None and len(names) > 1:
            raise InputError(f"{self.folder} holds several studies; name one of {', '.join(names)}")
        known = names | {each["id"]: each for each in found}
        return found[-1] if study is None else known[checks.one_of("study", study, known)]


def _encoded(contents: Settings) -> bytes:
    return json.dumps({**contents, "checksum": digest(contents)}, allow_nan=False).encode()


def _decoded(path: Path) -> Settings | None:
    try:
        contents = json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None
    whole = isinstance(contents, dict) and contents.pop("checksum", None) == digest(contents)
    return contents if whole and contents.get("format") == FORMAT else None
