#!/bin/sh
# Installs the Snowflake emulator into .tools/fakesnow. It pins an older sqlglot, so it has an environment of its own.
set -eu
cd "$(dirname "$0")/.."
home=.tools/fakesnow

[ ! -e "$home/installed" ] || exit 0
.venv/bin/python -m venv --clear "$home"
"$home/bin/python" -m pip install --quiet 'fakesnow[server]==0.12.1' 'snowflake-connector-python<5'
touch "$home/installed"
