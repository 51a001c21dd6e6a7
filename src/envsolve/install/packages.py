"""Assemble an environment from locked packages, in a staging folder."""

import json
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from envsolve import __version__, files
from envsolve.engines import conda_install
from envsolve.errors import BadInput, OperationFailed
from envsolve.install import bytecode, cache, marker, notices, prefixes, swap, trees
from envsolve.install.jobs import Jobs
from envsolve.install.layout import Layout, layout_of, python_of
from envsolve.install.supply import Package, Supply
from envsolve.install.wheels import Wheel
from envsolve.model.lock import CondaPackage, PypiPackage
from envsolve.model.progress import Reporter
from envsolve.model.request import Network


def install_conda(
    packages: Sequence[CondaPackage], prefix: Path, network: Network, reporter: Reporter
) -> None:
    """Make `prefix` a plain conda environment, such as a toolchain, unless it is that already."""
    prefix = prefixes.resolved(prefix)
    digest = marker.digest_of(package.sha256 for package in packages)
    prefixes.check_usable(prefix)
    with swap.exclusively(prefix, reporter):
        swap.recover(prefix)
        if marker.differences(prefix, digest) is None:
            return
        prefixes.check_replaceable(prefix)
        with cache.in_use(), swap.workspace(prefix) as work:
            assembly = Assembly(packages, (), work, prefix)
            assembly.run(network, reporter)
            marker.write(work / "new", marker.Marker(str(prefix), digest, "", assembly.records()))
            swap.put_in_place(prefix, work)
            swap.commit(prefix)


class Assembly:
    """Fills `work/new` with an environment that is to live at `prefix`."""

    def __init__(
        self, conda: Sequence[CondaPackage], pypi: Sequence[PypiPackage], work: Path, prefix: Path
    ) -> None:
        self.conda, self.pypi, self.work, self.prefix = conda, pypi, work, prefix
        self.staging = work / "new"
        self.layout = layout_of(conda)
        self.wheels: list[Wheel] = []
        if pypi and not self.layout:
            raise BadInput("the lock has PyPI packages, and no conda package of Python")

    def run(self, network: Network, reporter: Reporter) -> None:
        with Jobs() as jobs:
            supply = Supply([*self.conda, *self.pypi], self.layout, jobs)
            jobs.get_ready()
            link_conda = partial(self._link_conda, supply)
            linked = jobs.start(link_conda) if supply.survey(self.conda) else None
            supply.survey(self.pypi)
            if missing := supply.missing():
                with bytecode.compiling(supply, self.layout, self.work / "compiled"):
                    supply.fetch(missing, network, reporter)
            unbuilt = supply.missing()
            with reporter.task("Linking"):
                linked = linked or jobs.start(link_conda)
                self._link([package for package in self.pypi if package not in unbuilt], supply)
                linked()
                self._merge_wheels()
            supply.build(self.staging, reporter)
            self._link(unbuilt, supply)
            self._merge_wheels()
        self._write_conda_files()
        notices.show(self.conda, self.pypi, self.staging, reporter)

    def records(self) -> tuple[str, ...]:
        """For each package, a file that goes when it is uninstalled."""
        names = [f"conda-meta/{p.name}-{p.version}-{p.build}.json" for p in self.conda]
        names += [f"{wheel.layout.site}/{wheel.info}/WHEEL" for wheel in self.wheels]
        return (*names, python_of(Path()).as_posix()) if self.layout else tuple(names)

    def _link_conda(self, supply: Supply) -> None:
        folders = {package: supply.entries[package].folder for package in self.conda}
        try:
            supply.jobs.call(conda_install.link, folders, self.staging, self.prefix)
        except OperationFailed as error:
            causes = [error.message, *error.causes]
            raise OperationFailed("cannot link the conda packages", causes=causes) from None

    def _link(self, packages: Sequence[Package], supply: Supply) -> None:
        """Wheels go to a folder of their own, since rattler is writing to the staging folder."""
        (self.work / "wheels").mkdir(exist_ok=True)
        for package in packages:
            assert isinstance(self.layout, Layout)
            wheel = Wheel(package.name, supply.entries[package], self.layout)
            wheel.install(self.work / "wheels", self.prefix)
            bytecode.link(wheel, self.work / "wheels")
            self.wheels.append(wheel)

    def _merge_wheels(self) -> None:
        trees.merge(self.work / "wheels", self.staging)

    def _write_conda_files(self) -> None:
        """What conda and micromamba look for, to activate the environment and to add to it."""
        lines = [f"==> {time.strftime('%Y-%m-%d %H:%M:%S')} <==", f"# cmd: envsolve {__version__}"]
        lines += [f"+{p.channel}/{p.subdir}::{p.name}-{p.version}-{p.build}" for p in self.conda]
        lines.append(f"# update specs: {[f'{p.name}={p.version}' for p in self.conda]}")
        files.write_text(
            self.staging / "conda-meta" / "history", "\n".join(lines) + "\n", flush=False
        )
        if self.layout:
            # Packages under the user's home would shadow the locked ones.
            variables = json.dumps({"PYTHONNOUSERSITE": "1"})
            files.write_text(
                self.staging / "etc/conda/env_vars.d/envsolve.json", variables + "\n", flush=False
            )
