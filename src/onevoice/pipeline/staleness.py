"""Selection of the jobs and result parts that have to run. It reads the cache, and changes nothing."""

from pathlib import Path

from onevoice.io.files import hash_path
from onevoice.pipeline.cache import Manifest, has_recorded_signature, load_manifest
from onevoice.pipeline.plan import MANIFEST_NAME, Plan


class CacheState:
    """Compares the files on disk with `plan`.

    Attributes:
        pending: The jobs and parts that are missing or damaged, whose inputs have other contents than they recorded,
            or that follow a pending one.
        rehashed: The intact job directories whose signature is out of date.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self._digests = plan, dict[str, str]()
        self.pending: dict[str, None] = {}
        self.rehashed: list[Path] = []
        for key in (*plan.directories, *plan.parts):
            manifest = load_manifest(plan.get_manifest_path(key))
            expected_inputs = {x: self._digests.get(x) for x in plan.list_upstream(key)}
            if manifest and manifest.inputs == expected_inputs and self._is_intact(key, manifest):
                self._digests[key] = manifest.digest
            else:
                self.pending[key] = None

    def find_cached_scores(self, key: str) -> dict[str, str]:
        """Return, for each estimate of the job `key` that an earlier job has measured, the file with its scores."""
        plan, files = self._plan, {}
        estimates = {plan.get_scores_name(key, estimate): estimate for estimate in plan.nodes[key].estimates}
        for directory in sorted(Path(plan.directories[key]).parent.glob("[!.]*")) if estimates else ():
            if directory.name == key or not (manifest := load_manifest(directory / MANIFEST_NAME)):
                continue
            for name in estimates.keys() & manifest.files.keys():
                sources = (
                    [estimates[name]] if estimates[name] in plan.directories else plan.list_upstream(estimates[name])
                )
                is_current = all(x in self._digests and manifest.inputs.get(x) == self._digests[x] for x in sources)
                if is_current and hash_path(directory / name) == manifest.files[name]:
                    files[estimates[name]] = str(directory / name)
        return files

    def _is_intact(self, key: str, manifest: Manifest) -> bool:
        if key in self._plan.parts:
            return manifest.matches_files(self._plan.run_directory)
        if has_recorded_signature(directory := Path(self._plan.directories[key]), manifest):
            return True
        if is_intact := manifest.matches_files(directory):
            self.rehashed.append(directory)
        return is_intact
