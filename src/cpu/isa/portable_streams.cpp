#include "cpu/kernel_sets.h"

#define TNR_VECTOR_BYTES 16
#include "cpu/vector/streams.h"

void tnr::cpu::portable::add_stream_kernels(KernelTable& table) { set_stream_kernels(table); }
