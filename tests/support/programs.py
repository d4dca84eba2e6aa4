"""The outside programs that some tests run."""

import os
import shutil
import subprocess
from pathlib import Path

from schemas.errors import ServiceError
from workers.stack.programs import Program, locate

# For each command, its package on conda-forge, if there is one, and in Debian.
_PACKAGES = {
    "kcat": ("kafkacat>=1.7", "kcat"),
    "chromium": (None, "chromium"),
    "prometheus": ("prometheus", "prometheus"),
    "promtool": ("prometheus", "prometheus"),
    "docker-compose": ("docker-compose>=2", "docker-compose"),
}
_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def program_path(command):
    """The program's path, after installing it if need be. Fails, saying what to install, if it cannot."""
    __tracebackhide__ = True
    conda, debian = _PACKAGES[command]
    for name in _BROWSERS if command == "chromium" else [command]:
        if found := shutil.which(name):
            return Path(found)
    tried = []
    if conda:
        try:
            return locate(Program(command, conda, debian))
        except ServiceError as error:
            tried.append(str(error))
    if os.geteuid() == 0 and shutil.which("apt-get"):
        tried.append(_apt("update") + _apt("install", "--no-install-recommends", debian))
        if found := shutil.which(command):
            return Path(found)
    advice = f"these tests need {command} on PATH: install it, as with `sudo apt-get install {debian}`"
    raise AssertionError("\n".join([advice, *tried]))


def _apt(*arguments):
    return subprocess.run(
        ["apt-get", "-qy", "-o", "DPkg::Lock::Timeout=300", *arguments],
        env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    ).stderr
