#!/bin/sh
# Installs the Trino server that the tests start into .tools/trino. It runs on the machine's own Java 17.
# Where it cannot be had its tests are skipped, except in CI, where that is a failure.
set -eu
cd "$(dirname "$0")/.."
version=434
home=.tools/trino

give_up() {
    echo "Trino is not installed: $1" >&2
    [ -z "${CI:-}" ] || exit 1
    echo "Its tests will be skipped." >&2
    exit 0
}

java -version 2>&1 | grep -Eq 'version "(1[7-9]|2[01])[."]' ||
    give_up "install Java 17 (Debian: openjdk-17-jre-headless)."
[ ! -e "$home/installed" ] || exit 0
command -v micromamba >/dev/null || give_up "install micromamba, which fetches conda-forge's trino-server."

# By its address, because its dependency on conda-forge's Java does not resolve on Arm.
package=$(micromamba search --json -c conda-forge "trino-server=$version" |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["result"]["pkgs"][0]["url"])') ||
    give_up "micromamba found no trino-server $version on conda-forge."
rm -rf "$home"
micromamba create --quiet --yes --prefix "$PWD/$home" "$package" || give_up "micromamba could not fetch trino-server."
touch "$home/installed"
