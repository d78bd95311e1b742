# What tools/check-cran and tools/check-install share. Source it from the repository's root.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Copies what git tracks or would track, so that no build output comes along.
copy_sources() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from=- | tar --extract --directory="$1"
}

# Builds the source package, vignettes and all, and sets `tarball` to its path.
build_tarball() {
  copy_sources "$work/tnr"
  (cd "$work" && R CMD build --no-manual tnr)
  tarball=$(echo "$work"/tnr_*.tar.gz)
}

# Makes R compile with the compiler given, through ccache. Further arguments are Makevars lines.
compile_with() {
  printf '%s\n' "CXX17 = ccache $1" "${@:2}" >"$work/Makevars"
  export R_MAKEVARS_USER=$work/Makevars
}

CCACHE_DIR=$(ccache --get-config cache_dir)
export CCACHE_DIR CCACHE_NOHASHDIR=1 MAKEFLAGS=${MAKEFLAGS:--j$(nproc)}
