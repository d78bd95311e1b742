// Threads that stand in for processes which share batches.
#ifndef TNR_TESTS_ENGINE_RANKS_H
#define TNR_TESTS_ENGINE_RANKS_H

#include <condition_variable>
#include <mutex>
#include <numeric>
#include <thread>

#include "networks.h"

namespace tnr::test {

// For each step, each rank's number of rows.
using Split = std::vector<std::vector<int64_t>>;

struct Trained {
  Tensors weights;
  std::vector<double> losses;  // of each epoch, then in evaluation
  std::vector<int64_t> calls;  // the lengths that the hook saw; those of sums are negative
};

inline Tensor view_of(const tnr_buffer& buffer) {
  return borrow(buffer.data, {static_cast<DType>(buffer.dtype), {buffer.count}}, {0});
}

// The ranks share the CPU device, so only one runs at a time: the others wait in a sum.
class Ranks {
 public:
  Ranks(const Model& model, const Tensors& data, const UpdateRule& rule, const Split& split)
      : model_(model), data_(data), rule_(rule), split_(split), ranks_(split[0].size()) {}

  // Two epochs in the data's order. The first rank is on `device`, and on this thread.
  std::vector<Trained> train(Device& device = cpu_device()) {
    std::vector<std::thread> others;
    for (size_t i = 1; i < ranks_.size(); ++i)
      others.emplace_back([this, i] { train_rank(i, cpu_device()); });
    train_rank(0, device);
    for (std::thread& other : others) other.join();
    std::vector<Trained> results;
    for (const Rank& rank : ranks_) results.push_back(rank.result);
    return results;
  }

 private:
  struct Rank {
    Ranks* all;
    std::vector<tnr_buffer> buckets;
    tnr_buffer offered;
    Trained result;
  };

  void sum(Rank& rank, const tnr_buffer& buffer) {
    rank.offered = buffer;
    const int64_t round = rounds_;
    if (++arrived_ < ranks_.size()) {
      if (!turn_.wait_for(mutex_, std::chrono::seconds(60), [&] { return rounds_ > round; }))
        throw std::runtime_error("the ranks make different sums");
      return;
    }
    Value total(view_of(ranks_[0].offered));
    for (size_t i = 1; i < ranks_.size(); ++i) total = total + Value(view_of(ranks_[i].offered));
    for (const Rank& each : ranks_) assign(total.tensor(), view_of(each.offered));
    arrived_ = 0;
    ++rounds_;
    turn_.notify_all();
  }

  static Hooks hooks_of(Rank& own) {
    tnr_hook hook{};
    hook.closure = &own;
    hook.bucket_bytes = 64;
    hook.ready = [](void* closure, const tnr_buffer* bucket, tnr_message*) {
      static_cast<Rank*>(closure)->buckets.push_back(*bucket);
      static_cast<Rank*>(closure)->result.calls.push_back(bucket->count);
      return TNR_OK;
    };
    hook.finish = [](void* closure, tnr_message*) {
      Rank& rank = *static_cast<Rank*>(closure);
      for (const tnr_buffer& bucket : rank.buckets) rank.all->sum(rank, bucket);
      rank.buckets.clear();
      return TNR_OK;
    };
    hook.sum = [](void* closure, const tnr_buffer* buffer, tnr_message*) {
      Rank& rank = *static_cast<Rank*>(closure);
      rank.result.calls.push_back(-buffer->count);
      rank.all->sum(rank, *buffer);
      return TNR_OK;
    };
    return {{std::make_shared<tnr_hook>(hook)}, {}, 0};
  }

  void train_rank(size_t number, Device& device) {
    const std::lock_guard lock(mutex_);
    Rank& rank = ranks_[number];
    rank.all = this;
    Shares shares;
    std::vector<double> rows;
    int64_t first = 0;
    for (const auto& counts : split_) {
      const auto before = std::accumulate(counts.data(), counts.data() + number, int64_t{0});
      const auto whole = std::accumulate(counts.begin(), counts.end(), int64_t{0});
      shares.emplace_back(counts[number], before, whole);
      for (int64_t i = 0; i < counts[number]; ++i)
        rows.push_back(static_cast<double>(first + before + i));
      first += whole;
    }
    const Tensor order = tensor_of(rows, {DType::int64, {static_cast<int64_t>(rows.size())}});
    // A single rank has no hook, and so takes the plain steps.
    Trainer trainer(model_, rule_, shares[0].whole, 7, std::make_shared<Arena>(device),
                    ranks_.size() > 1 ? hooks_of(rank) : Hooks());
    const auto data = std::make_shared<Dataset>(data_, device);
    for (int pass = 0; pass < 3; ++pass) {
      if (pass < 2) trainer.start_epoch(data, order, scalar(0.02, DType::float64).tensor(), shares);
      if (pass == 2) trainer.start_evaluation(data, order, shares);
      trainer.advance(INFINITY, {});
      rank.result.losses.push_back(trainer.means()[0]);
    }
    rank.result.weights = trainer.snapshot();
    rank.result.weights.resize(model_.weights.size());
  }

  Model model_;
  Tensors data_;
  UpdateRule rule_;
  Split split_;
  std::vector<Rank> ranks_;
  std::mutex mutex_;
  std::condition_variable_any turn_;
  size_t arrived_ = 0;
  int64_t rounds_ = 0;
};

// The same batches in one process.
inline Trained train_alone(const Model& model, const Tensors& data, const UpdateRule& rule,
                           Split split) {
  for (auto& counts : split) counts = {std::accumulate(counts.begin(), counts.end(), int64_t{0})};
  return Ranks(model, data, rule, split).train()[0];
}

}  // namespace tnr::test

#endif
