"""The broker's jars, which Maven resolves once for each version of `pom.xml`.

After a change to that file, check the new jars and run `sha256sum *.jar` among them for `jars.sha256`.
"""

import hashlib
import os
import shutil
import ssl
from pathlib import Path

from ladderline.schemas.errors import ServiceError
from ladderline.stack.cache import cache_folder, cached
from ladderline.stack.child import Child
from ladderline.stack.programs import JAVA, MAVEN, java_home, locate

_POM = Path(__file__).with_name("pom.xml")
_CHECKSUMS = _POM.with_name("jars.sha256")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def kafka_jars() -> Path:
    """The jars' folder. Raises ServiceError unless it holds just the pinned ones, since Java runs all."""
    folder = cached(f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}", "Kafka", _resolve)
    pinned = {name: checksum for checksum, name in map(str.split, _CHECKSUMS.read_text().splitlines())}
    jars = [path for path in folder.iterdir() if path.suffix.lower() == ".jar"]
    found = {jar.name: hashlib.sha256(jar.read_bytes()).hexdigest() for jar in jars}
    if wrong := sorted({name for name, _ in pinned.items() ^ found.items()}):
        raise ServiceError(
            f"Kafka's jars do not match their pinned checksums: {', '.join(wrong)}. Delete {folder} to fetch "
            "them again. If it recurs, Maven's mirror or its copies in ~/.m2 are at fault"
        )
    return folder


def _resolve(folder: Path) -> None:
    java, log = locate(JAVA), folder / "maven.log"
    environment = {**os.environ, "JAVA_HOME": java_home(java)}
    authorities = ssl.get_default_verify_paths().cafile
    if authorities and java.is_relative_to(cache_folder()):
        # A fetched Java knows only the public authorities, and would refuse an office's proxy or mirror.
        convert: list[str | Path] = [java, _POM.with_name("TrustStore.java"), authorities, "trusted.jks"]
        Child(convert, log, directory=folder).finish("reading the system's certificate authorities")
        environment["MAVEN_OPTS"] = f"-Djavax.net.ssl.trustStore=trusted.jks {os.getenv('MAVEN_OPTS', '')}"
    shutil.copyfile(_POM, folder / "pom.xml")
    copy: list[str | Path] = [
        locate(MAVEN),
        "-B",
        _COPY_JARS,
        "-DincludeScope=runtime",
        "-DoutputDirectory=.",
    ]
    Child(copy, log, directory=folder, environment=environment).finish("fetching Kafka's jars with Maven")
