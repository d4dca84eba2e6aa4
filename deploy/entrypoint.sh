#!/bin/sh
# numba reads a cache only from a folder that it can write to. A copy of the image's lets the container
# run as any user, with a read-only root.
set -eu
mkdir -p "$XDG_CACHE_HOME"
cp -R "$(dirname "$0")/cache/." "$XDG_CACHE_HOME"
exec ladderline "$@"
