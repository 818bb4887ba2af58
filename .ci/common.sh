# shellcheck shell=bash
# What the scripts here share. Each sources this first, and then runs from the top of the project.
set -euo pipefail
cd "$(dirname "$0")/.." || exit

cache=${XDG_CACHE_HOME:-$HOME/.cache}/mcpvolley
mcpvolley=$(realpath -m "${CARGO_TARGET_DIR:-target}/debug/mcpvolley")
export mcpvolley

# Built as for the tests, since `cargo build` would compile it again with other features.
build() { cargo test --quiet --locked --no-run --test interop; }

# The reference servers and the official schemas are not part of the project.
find_shared() {
  MCPVOLLEY_SHARED=$(realpath -m "${MCPVOLLEY_SHARED:-../shared}")
  export MCPVOLLEY_SHARED
  [[ -x $MCPVOLLEY_SHARED/targets/target && -d $MCPVOLLEY_SHARED/schema ]] && return
  echo "$MCPVOLLEY_SHARED lacks targets/ or schema/: set MCPVOLLEY_SHARED to the folder that has them" >&2
  return 2
}

# Puts the official conformance suite on the PATH, with Node 22 from conda-forge if ours is older.
install_conformance() {
  local version=0.2.0-alpha.12 modules=$cache/conformance/node_modules
  PATH=$modules/.bin:$cache/node22/bin:$PATH
  if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
    micromamba create --yes --quiet --prefix "$cache/node22" --override-channels --channel conda-forge nodejs=22
    hash -r
  fi
  grep -qsF "\"version\": \"$version\"" "$modules/@modelcontextprotocol/conformance/package.json" ||
    npm install --prefix "$cache/conformance" --ignore-scripts --no-audit --no-fund \
      "@modelcontextprotocol/conformance@$version"
}

# Runs one scenario of that suite for the role `client` or `server`. Only a failure prints in full.
conform() {
  local role=$1 scenario=$2 output
  # The suite also exits with 0 when it skips a scenario.
  if ! output=$(conformance "$role" --scenario "$scenario" "${@:3}" 2>&1) || ! grep -qa '^Passed' <<<"$output"; then
    echo "$output"
    return 1
  fi
  echo "$scenario: $(grep -a '^Passed' <<<"$output")"
}
