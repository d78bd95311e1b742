#include "cpu/kernel_sets.h"

#define TNR_VECTOR_BYTES 16
#include "cpu/vector/products.h"

void tnr::cpu::portable::add_recurrent_kernels(KernelTable& table) { set_recurrent_kernels(table); }
