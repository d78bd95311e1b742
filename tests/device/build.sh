# Sourced by the GPU checks, from the repository's root: builds into $build with $CXX alone.
# Objects are rebuilt when they are older than a file that they were made from.

cuda_home=${CUDA_HOME:-/usr/local/cuda}
CXX=${CXX:-c++}
flags="-std=gnu++17 -pthread -fPIC -fvisibility=hidden -Wall -Wextra -Werror -Isrc -Iinst/include"
flags+=" -DTNR_NO_AVX512 ${optimisation:--O0}"

is_fresh() {
  local input
  [ -f "$1" ] && [ -f "${1%.o}.d" ] || return 1
  for input in $(sed 's/^[^ ]*://; s/\\$//' "${1%.o}.d"); do
    [ -e "$input" ] && ! [ "$input" -nt "$1" ] || return 1
  done
}

# link OUTPUT 'EXTRA FLAGS' SOURCE...
link() {
  local output=$1 extra=$2 source object objects=() stale=()
  shift 2
  for source in "$@"; do
    object=$build/objects/${source//\//-}.o
    objects+=("$object")
    is_fresh "$object" || stale+=("$source" -o "$object")
  done
  mkdir -p "$build/objects" "$(dirname "$output")"
  if [ ${#stale[@]} -gt 0 ]; then
    printf '%s\n' "${stale[@]}" | xargs -d '\n' -n 3 -P "$(nproc)" \
      $(command -v ccache) $CXX $flags -isystem "$cuda_home/include" -MMD -c
  fi
  $CXX -pthread "${objects[@]}" $extra -o "$output.new"
  # An unchanged file keeps its date, and with it the doctor's cached verdict.
  if cmp -s "$output.new" "$output"; then rm "$output.new"; else mv "$output.new" "$output"; fi
}

mkdir -p "$build"
sh src/cuda/embed-sources >"$build/embedded.new"
cmp -s "$build/embedded.new" "$build/embedded.cpp" || mv "$build/embedded.new" "$build/embedded.cpp"
cuda_sources=(src/cuda/*.cpp src/cuda/*/*.cpp "$build/embedded.cpp" src/core/*.cpp)
