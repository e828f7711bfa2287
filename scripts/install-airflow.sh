#!/usr/bin/env bash
# Installs this checkout, and what its tests need, beside another Airflow, in .tools/airflow-NAME.
# Usage: install-airflow.sh NAME [PYTHON VERSION, to fetch from conda-forge]
#   oldest         the bounds of the package, and of its extras `postgres` and `mysql`
#   extras         the bounds of the other extras
#   3.1, 3.2, 3.3  that line with the packages of its release day, of which installing us must change none
#   newest         the newest release of everything, whatever constraints.txt says
set -euo pipefail
cd "$(dirname "$0")/.."
name=$1
home=.tools/airflow-$name
uv() { .venv/bin/python -m uv --quiet "$@"; }
install() { uv pip install --python "$home" "$@"; }

tools=(aiosmtpd hypothesis jsonschema pytest pytest-mock pytest-timeout pytest-xdist statsd
    "$(grep ^playwright== constraints.txt)")

beside() {
    install --exclude-newer "$2" "apache-airflow[mysql,openlineage,postgres,sqlite]==$1" numpy pyarrow \
        apache-airflow-providers-fab # which the extra of 3.1 leaves out on Python 3.13
    uv pip freeze --python "$home" >"$home/pins.txt"
    install --constraints "$home/pins.txt" --editable '.[postgres,mysql]' "${tools[@]}"
}

bounds_of_the_extras() {
    echo 'pyopenssl>=25' # or the oldest Snowflake connector gets one that today's cryptography breaks
    .venv/bin/python - <<'PYTHON'
import tomllib
from pathlib import Path

for extra, needs in tomllib.loads(Path("pyproject.toml").read_text())["project"]["optional-dependencies"].items():
    if extra not in ("postgres", "mysql", "dev"):
        print(*(need.replace(">=", "==") for need in needs if ">=" in need), sep="\n")
PYTHON
}

python=.venv/bin/python
if [ $# -gt 1 ]; then
    python=.tools/python$2/bin/python
    [ -x "$python" ] || micromamba create --quiet --yes --prefix "$PWD/.tools/python$2" -c conda-forge "python=$2"
fi
uv venv --clear --python "$python" "$home"

case $name in
oldest)
    # What we do not bound is of Airflow 3.1.2's day. FAB took SQLAlchemy 2 only later.
    later=(--exclude-newer-package={duckdb,apache-airflow-providers-{fab,common-compat}}=2027-01-01)
    install --exclude-newer 2025-11-06 "${later[@]}" --resolution lowest-direct --editable . \
        --requirements pyproject.toml --extra postgres --extra mysql \
        apache-airflow-providers-{fab==3.2.0,openlineage==2.7.1,sqlite==4.1.2}
    install "${tools[@]}"
    ;;
extras) bounds_of_the_extras | install --editable '.[dev]' --constraints - ;;
3.1) beside 3.1.8 2026-03-13 ;;
3.2) beside 3.2.0 2026-04-09 ;;
3.3) beside 3.3.0 2026-07-08 ;;
newest) install --editable '.[dev]' ;;
*) echo "There is no environment called $name." >&2 && exit 1 ;;
esac
