# Sets tools/check-gpu up for this machine: a real card, or else the stand-in.

has_card() { [ -e /dev/nvidiactl ] || [ -e /usr/lib/wsl/lib/libcuda.so.1 ]; }
ask_card() { timeout 20 nvidia-smi --query-gpu="$1" --format=csv,noheader,nounits 2>&1 | head -n 1; }

python=${TNR_PYTHON:-python3}
workers=$(nproc)
if has_card; then
  machine="A real GPU: $(ask_card name,driver_version,memory.total,compute_mode)"
  build=${TNR_GPU_BUILD:-build/gpu}
  # Another compiler's new warning must not stop the only test that a card gets.
  export optimisation='-O2 -Wno-error'
  part_limit=${part_limit:-520}
  # A process for each 4 GB, and one alone where the card admits no more or will not say.
  if [[ $(ask_card compute_mode,memory.total) =~ ^Default,\ ([0-9]+)$ ]]; then
    room=$((BASH_REMATCH[1] / 4000))
  fi
  workers=$((${room:-0} < 1 ? 1 : room < workers ? room : workers))
  # The doctor looks there, and PyTorch's may be the machine's only cuDNN.
  export RETICULATE_PYTHON=${RETICULATE_PYTHON:-$("$python" -c 'import sys; print(sys.executable)' 2>/dev/null)}
else
  machine="No GPU: the stand-in ran, so every time below is meaningless."
  build=${TNR_GPU_BUILD:-build/gpu-stand-in}
  part_limit=${part_limit:-3600}
  export LD_LIBRARY_PATH=$PWD/build/stand-in/driver
  export TNR_CUDA_PATH=$PWD/build/stand-in/libs:$PWD/build/stand-in/libs-nccl
  export TNR_STAND_IN_CARDS=9.0:1024,7.5:256
fi
build=$(realpath -m "$build")
device_tests=("$build/device-tests" "$build/backends" "$build/cache")

{
  date
  git log -1 --format='%h %s'
  uname -a
  grep -m1 'model name' /proc/cpuinfo
  echo "$(nproc) cores; ccache: $(command -v ccache || echo none)"
  ${CXX:-c++} --version | head -n 1
  ! has_card || timeout 20 nvidia-smi
} >>"$logs/machine.log" 2>&1

# These may take all of the part's time.
build_stand_in() {
  has_card || process_limit=$part_limit \
    run_step "building the stand-in" tests/device/stand-in/build build/stand-in
}
build_tests() {
  process_limit=$part_limit run_step building tests/device/check/build-tests "$build"
}

# Builds, and has the doctor test the card. Fails if no test could run.
prepare() {
  if build_tests && build_stand_in && attempt doctor "${device_tests[@]}" report; then
    # From a cold disk, NVIDIA's libraries may take longer to load than the doctor waits.
    if has_card && { [ -n "$ending" ] || grep -q '^What to do' "$output"; }; then
      attempt "doctor again" "${device_tests[@]}" report
    fi
    keep "$part: doctor" "$output" machine.log
    verdict=$(head -n 1 "$output")
    if [ -z "$ending" ]; then record passed doctor && return; fi
    record FAILED doctor "$ending: $verdict"
  fi
  record 'NOT RUN' "the rest" "it needs the step before"
  return 1
}
