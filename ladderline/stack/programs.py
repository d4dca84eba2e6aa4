"""Finds the outside programs: on PATH if new enough, otherwise from conda-forge."""

import asyncio
import functools
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ladderline.schemas.errors import ServiceError
from ladderline.stack.cache import cached

NO_SERVER_NEEDED = "`ladderline rate FILE` needs no server"


@dataclass(frozen=True)
class Program:
    command: str
    package: str
    """What to ask of conda-forge."""
    remedy: str
    """What to install by hand."""
    oldest: tuple[int, ...] = ()
    version_flag: str = "--version"


JAVA = Program("java", "openjdk>=17,<22", "Java 17 or later", (17,), "-version")
MAVEN = Program("mvn", "maven>=3.6.3,<4", "Maven 3.6.3 or later", (3, 6, 3))
REDIS = Program("redis-server", "redis-server>=7", "Redis 7 or later", (7,))


def locate(program: Program) -> Path:
    """Raises ServiceError, saying what to install, if the program can be neither found nor fetched."""
    found = shutil.which(program.command)
    if found and (not program.oldest or _version(found, program.version_flag) >= program.oldest):
        return Path(found).absolute()
    prefix = cached(program.command, f"{program.command} from conda-forge", lambda at: _install(program, at))
    return prefix / "bin" / program.command


def java_home(java: Path) -> str:
    """Asks Java itself, since what is on PATH may be a version manager's script."""
    answer = subprocess.run([java, "-XshowSettings:properties", "-version"], capture_output=True, text=True)
    home = re.search(r"java\.home = (.+)", answer.stderr)
    if not home:
        raise ServiceError(f"{java} does not run. Install {JAVA.remedy}; {NO_SERVER_NEEDED}")
    return home[1]


@functools.cache
def _version(path: str, flag: str) -> tuple[int, ...]:
    """Empty for a program that does not run, such as macOS's stand-in for a missing Java."""
    try:
        answer = subprocess.run([path, flag], capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ()
    number = re.search(r'(?:version "|Maven |v=)(\d+(?:\.\d+)*)', answer.stdout + answer.stderr)
    return tuple(map(int, number[1].split("."))) if number and answer.returncode == 0 else ()


def _install(program: Program, prefix: Path) -> None:
    import rattler

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [program.package], virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no other base class.
        cause = " ".join(str(error).split())[:200]
        raise ServiceError(
            f"no suitable {program.command} is on PATH, and conda-forge did not supply one ({cause}). "
            f"Install {program.remedy}; {NO_SERVER_NEEDED}"
        ) from None
