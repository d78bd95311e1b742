#ifndef TNR_GRAPH_RECORDER_H
#define TNR_GRAPH_RECORDER_H

#include "graph/program.h"
#include "graph/traverse.h"

namespace tnr {

// A queue that writes kernel calls down. Operators run on its tensors exactly as on a device's,
// so views, copies and decompositions need no second implementation; but the tensors get their
// addresses only in finish(). None of them may outlive the recorder.
class Recorder final : public Queue {
 public:
  explicit Recorder(std::shared_ptr<Arena> arena) : arena_(std::move(arena)) {}
  ~Recorder() override;

  Device& device() override { return arena_->device(); }
  void* allocate(int64_t /*bytes*/) override { return nullptr; }
  void release(void* /*data*/, int64_t /*bytes*/) noexcept override {}

  // Adds an input, which is written before each run.
  Tensor input(const Type& type, const Dims& order);
  // Stands for a device's tensor that changes between runs. Work on any other device tensor is
  // done once, while recording.
  Tensor variable(const Tensor& tensor);

  // Records an optimised graph, given tensors for its symbolic leaves.
  Tensors evaluate(const Values& outputs, const Values& leaves, const Tensors& tensors);

  // Drops the calls that nothing needs, and plans the memory of the rest.
  Program finish(const Tensors& outputs);

 protected:
  void submit(const tnr_call& call, Operands inputs, Operands outputs,
              const Params& params) override;

 private:
  struct Launch {
    int32_t kernel;
    int32_t input_count;
    Tensors operands;
    Params params;
  };

  void drop_unread_launches(const Tensors& outputs);
  std::unordered_map<const Storage*, int64_t> place_buffers(const Tensors& outputs,
                                                            int64_t& bytes) const;

  std::shared_ptr<Arena> arena_;
  std::vector<Launch> launches_;
  Tensors inputs_;
  std::unordered_map<const Storage*, Tensors> variables_;  // each stand-in, and its original
};

}  // namespace tnr

#endif
