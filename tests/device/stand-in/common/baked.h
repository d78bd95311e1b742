// What `build` fixes when it links a set.
#ifndef STAND_IN_BAKED_H
#define STAND_IN_BAKED_H

namespace stand_in {

struct Version {
  int major, minor, patch;

  int number() const { return 10000 * major + 100 * minor + patch; }
  int cuda_number() const { return 1000 * major + 10 * minor; }
};

struct Baked {
  Version cuda, cublas, cublas_lt, cudnn, cudnn_cuda, nccl;
  const char* nccl_banner;
  const char* folder;
  const char* compiler;
  const char* path;
};

extern const Baked kBaked;

}  // namespace stand_in

#endif
