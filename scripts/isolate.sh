# Sourced by the scripts that run tests, to keep them from the user's cache, config and profiles.
RADDLE_CACHE_DIR=$(mktemp -d)
export RADDLE_CACHE_DIR RADDLE_CONFIG=/dev/null XDG_STATE_HOME=$RADDLE_CACHE_DIR
trap 'rm -rf "$RADDLE_CACHE_DIR"' EXIT
