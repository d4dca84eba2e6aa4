"""The outside programs that some tests run."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ladderline.schemas.errors import ServiceError
from ladderline.stack.cache import cached
from ladderline.stack.programs import Program, locate

# For each command, its package on conda-forge and in Debian, where there is one.
_PACKAGES = {
    "caddy": ("caddy>=2", "caddy"),
    "kcat": ("kafkacat>=1.7", "kcat"),
    "chromium": (None, "chromium"),
    "firefox-esr": (None, "firefox-esr"),  # conda-forge's build would need GTK from apt all the same
    "geckodriver": ("geckodriver", None),
    "prometheus": ("prometheus", "prometheus"),
    "promtool": (None, "prometheus"),
    "weed": ("seaweedfs", None),
    "docker-compose": ("docker-compose>=2", "docker-compose"),
}
_OTHER_NAMES = {
    "chromium": (
        "chromium-browser",
        "google-chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ),
    "firefox-esr": ("firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"),
}


def in_thread(work, *arguments, **named):
    """For whatever calls `asyncio.run`, which cannot while Playwright's own loop runs."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments, **named).result()


def program_path(command):
    """The program's path, after installing it if need be. Fails, saying what to install, if it cannot."""
    __tracebackhide__ = True
    conda, debian = _PACKAGES[command]
    for name in (command, *_OTHER_NAMES.get(command, ())):
        if found := shutil.which(name):
            return Path(found)
    tried = []
    if conda:
        try:
            return in_thread(locate, Program(command, conda, debian or command))
        except ServiceError as error:
            tried.append(str(error))
    if debian and shutil.which("apt-get"):
        try:
            return _from_apt(command, debian)
        except ServiceError as error:
            tried.append(str(error))
    how = f", as with `sudo apt-get install {debian}`" if debian else ""
    advice = f"these tests need {command} on PATH: install it{how}"
    raise AssertionError("\n".join([advice, *tried]))


def _from_apt(command, package):
    root = os.geteuid() == 0
    if package in ("prometheus", "caddy"):
        # Unpacked, which needs no root: installing it would start a service on every interface.
        def unpack(folder):
            if root:
                _run("apt-get", "update", check=False)
            _run("apt-get", "download", package, cwd=folder)
            if package == "prometheus":  # newer releases keep promtool in a package of its own
                _run("apt-get", "download", "promtool", cwd=folder, check=False)
            for archive in folder.glob("*.deb"):
                _run("dpkg-deb", "--extract", archive, folder)
                archive.unlink()

        return cached(f"{package}-apt", f"{package} with apt", unpack) / "usr" / "bin" / command
    if not root:
        raise ServiceError("apt needs root")
    _run("apt-get", "update", check=False)
    _run("apt-get", "-o", "DPkg::Lock::Timeout=300", "install", "-y", "--no-install-recommends", package)
    return Path("/usr/bin", command)


def _run(*command, cwd=None, check=True):
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, cwd=cwd, env=environment, input="", capture_output=True, text=True)
    if check and done.returncode:
        raise ServiceError(f"{command} failed: {done.stderr}")
