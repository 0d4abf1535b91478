# What `run` and `slow` share: announcing a step, and installing what it needs.
export CARGO_INCREMENTAL=0

step() {
    printf '\n== [%ds] %s\n' "$SECONDS" "$*"
    "$@"
}

# install_debian COMMAND PACKAGE...: installs the packages, unless the command is there.
install_debian() {
    command -v "$1" >/dev/null && return
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${@:2}"
}
