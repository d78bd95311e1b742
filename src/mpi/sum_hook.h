// The hook that sums a fit's gradients over the ranks.
#ifndef TNR_MPI_SUM_HOOK_H
#define TNR_MPI_SUM_HOOK_H

#include "mpi/job.h"
#include "mpi/nccl_route.h"

namespace tnr::mpi {

// Host memory goes through the job, and a device's through the route.
struct Routes {
  Job& job;
  NcclRoute& nccl;
};

// `routes` must outlive the hook. It takes devices' memory only `through_nccl`.
tnr_hook sum_hook(Routes& routes, bool through_nccl);

}  // namespace tnr::mpi

#endif
