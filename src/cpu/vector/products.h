// Matrix products and convolution for the x86-64 instruction set that TNR_VECTOR_BYTES names.
#ifndef TNR_CPU_VECTOR_PRODUCTS_H
#define TNR_CPU_VECTOR_PRODUCTS_H

#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <type_traits>

#include "cpu/context.h"
#include "cpu/conv_regions.h"
#include "cpu/kernel_sets.h"
#include "cpu/lattice.h"
#include "cpu/matrix.h"

// Each of these builds on those before it.
// clang-format off
#include "cpu/vector/target.h"
#include "cpu/vector/simd.h"
#include "cpu/vector/gemm_tile.h"
#include "cpu/vector/gemm_pack.h"
#include "cpu/vector/gemm.h"
#include "cpu/vector/gemm_dot.h"
#include "cpu/vector/gemm_matmul.h"
#include "cpu/vector/conv.h"
#include "cpu/vector/target_end.h"
// clang-format on

namespace tnr::cpu::TNR_ISA {

inline void set_product_kernels(KernelTable& table) {
  table[TNR_KERNEL_MATMUL] = {matmul};
  table[TNR_KERNEL_LINEAR] = {linear};
  table[TNR_KERNEL_CONV] = {conv, is_float32};
  table[TNR_KERNEL_CONV_INPUT_GRAD] = {conv_input_grad, is_float32};
  table[TNR_KERNEL_CONV_WEIGHT_GRAD] = {conv_weight_grad, is_float32};
}

}  // namespace tnr::cpu::TNR_ISA

#endif
