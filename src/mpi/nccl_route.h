// Sums that go from GPU to GPU through NCCL, by way of the table's groups.
#ifndef TNR_MPI_NCCL_ROUTE_H
#define TNR_MPI_NCCL_ROUTE_H

#include <tnr/api.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tnr::mpi {

// What the route needs of the job. Either function may throw.
struct RouteLinks {
  int rank = 0;
  std::string machine;
  // Every rank's text, by rank.
  std::function<std::vector<std::string>(const std::string&)> gather;
  // Called often during a wait: lets MPI move on, and throws once waiting is of no use.
  std::function<void()> watch;
};

// Joining is slow, so one route serves all of a process's fits. It has no destructor, since
// leaving involves the other ranks.
class NcclRoute {
 public:
  NcclRoute(const tnr_api& api, RouteLinks links) : api_(api), links_(std::move(links)) {}
  NcclRoute(const NcclRoute&) = delete;
  NcclRoute& operator=(const NcclRoute&) = delete;

  // All ranks call it, and all get the same answer. Where it is false although some rank has
  // NCCL, `why_not` says why.
  bool open(const std::string& device, std::string& why_not);
  // These two throw a std::runtime_error, after which the route is closed.
  void start_sum(const tnr_buffer& buffer);
  void wait();
  // Gives up any sums under way. Without `at_once`, all ranks must call it.
  void close(bool at_once) noexcept;

 private:
  std::string join(const std::string& device, int size);
  std::string await_join(std::string failure);
  void check(tnr_status status);

  const tnr_api& api_;
  RouteLinks links_;
  tnr_group* group_ = nullptr;
  std::string device_;
  tnr_message message_{};
};

}  // namespace tnr::mpi

#endif
