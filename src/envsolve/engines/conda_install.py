"""Unpack and link conda packages with rattler, from local files only. Run these in a Worker."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envsolve import settings
from envsolve.model.lock import CondaPackage
from envsolve.paths import long_path


def contents(package: CondaPackage, folder: Path) -> Path:
    """Where the package's files are: rattler's name for it in a cache."""
    return folder / f"{package.name}-{package.version}-{package.build}"


def unpack(package: CondaPackage, archive: Path, folder: Path) -> None:
    """Make `folder` a rattler cache that holds this one package."""
    from envsolve.engines.conda_archive import extract

    extract(archive, Path(long_path(contents(package, folder))))


def link(folders: Mapping[CondaPackage, Path], staging: Path, prefix: Path) -> None:
    """Link the packages into `staging`, with `prefix` as the path inside their files."""
    import asyncio

    from rattler import PackageCache, install

    # rattler locks the first layer as a whole, so each run has its own.
    scratch = staging.with_name("rattler")
    scratch.mkdir()
    urls = {
        name: settings.current().channel_urls(name)[0]
        for name in {package.channel for package in folders}
    }
    asyncio.run(
        install(
            [
                _record(package, folder, urls[package.channel])
                for package, folder in folders.items()
            ],
            staging,
            installed_packages=[],
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=prefix,
            package_cache=PackageCache.new_layered([scratch, *folders.values()]),
        )
    )
    # Given a hash, rattler would use only what it had unpacked itself. The archives were checked
    # before they were unpacked, so their hashes go straight into conda's records.
    for package in folders:
        path = contents(package, staging / "conda-meta")
        path = path.with_name(f"{path.name}.json")
        hashes = {"sha256": package.sha256, "md5": package.md5 or None}
        path.write_text(json.dumps(json.loads(path.read_bytes()) | hashes))


def _record(package: CondaPackage, folder: Path, channel: str) -> Any:
    from rattler import BuildString, PackageRecord, RepoDataRecord

    about = json.loads((contents(package, folder) / "info" / "index.json").read_bytes())
    noarch = about.get("noarch")
    record = PackageRecord(
        package.name,
        package.version,
        BuildString(package.build),
        package.build_number,
        package.subdir,
        noarch="python" if noarch == "python" else "generic" if noarch else None,
        depends=list(package.depends),
        constrains=about.get("constrains"),
        size=package.size,
        license=about.get("license"),
        python_site_packages_path=about.get("python_site_packages_path"),
    )
    url = f"{channel}/{package.subdir}/{package.filename}"
    return RepoDataRecord(record, package.filename, url, f"{channel}/")
