# shellcheck shell=bash
# What the scripts share. Everything here prints to stderr, which leaves stdout to whet.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${WHET_BUILD_DIR:-$root/build}
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/whet

say() {
  echo "$*" >&2
}

# Ends the script with whet's status for a failing environment.
give_up() {
  say "error: $*"
  exit 3
}

# install_packages PURPOSE...: installs what packages.txt lists for them, if it is missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt-get, so the packages in scripts/packages.txt are left to you."
    return
  fi
  local wanted installed missing sudo=()
  wanted=$(awk -v purposes=" $* " 'index(purposes, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
    "$root/scripts/packages.txt" | sort -u)
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
    sed -n 's/^installed //p' | sort -u)
  mapfile -t missing < <(comm -23 <(echo "$wanted") <(echo "$installed"))
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || sudo=(sudo)
  say "Installing packages with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # An unrelated source that is out of reach fails the update, but need not stop the install.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install --no-install-recommends "${missing[@]}" </dev/null >&2 ||
    give_up "cannot install the packages; as root, run: apt-get install ${missing[*]}"
}

# configure [OPTION...]: sets up the build folder, with Clang unless CXX or the folder says otherwise.
configure() {
  (
    if [[ -z ${CXX:-} ]] && command -v clang++-19 >/dev/null; then
      export CC=clang-19 CXX=clang++-19
    fi
    [[ -f $build_dir/CMakeCache.txt ]] || set -- -G Ninja "$@"
    cmake -S "$root" -B "$build_dir" --log-level=WARNING "$@" >&2
  ) || give_up "cannot configure $build_dir"
}

# build TARGET...: builds what is stale. Scripts that run at the same time take turns.
build() {
  mkdir -p "$build_dir"
  (
    flock 9
    [[ -f $build_dir/build.ninja ]] || configure
    # With paths relative to the checkout, all checkouts share one compiler cache.
    CCACHE_BASEDIR=$root cmake --build "$build_dir" --parallel "$(nproc)" --target "$@" \
      </dev/null >&2 9>&-
  ) 9>"$build_dir/.lock" || give_up "the build failed"
}

# python_environment NAME REQUIREMENT...: prints the path of a virtual environment that has them.
python_environment() {
  local folder=$cache_dir/$1
  shift
  if [[ $(cat "$folder/requirements" 2>/dev/null) != "$*" ]]; then
    install_packages python
    say "Installing into $folder: $*"
    { python3 -m venv --clear "$folder" && "$folder/bin/pip" install --quiet "$@"; } >&2 ||
      give_up "cannot set up $folder"
    echo "$*" >"$folder/requirements"
  fi
  echo "$folder"
}
