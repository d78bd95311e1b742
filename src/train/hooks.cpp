#include "train/hooks.h"

#include <algorithm>

#include "core/c_table.h"
#include "device/devices.h"
#include "device/transfer.h"

namespace tnr {
namespace {

// Large enough to hide a message's latency, and small enough to leave early.
constexpr int64_t kDefaultBucketBytes = 1 << 20;
constexpr const char* kOwner = "hooks";

// A device's tensor, in the kind of memory that a hook takes.
struct Loan {
  Loan() = default;
  Loan(const Tensor& tensor, const tnr_hook& hook, int32_t member)
      : lent((hook.flags & TNR_HOOK_DEVICE_BUFFERS) != 0 ? tensor
                                                         : to_device(tensor, cpu_device())) {
    buffer.struct_size = sizeof buffer;
    buffer.data = lent.data();
    buffer.count = lent.count();
    buffer.dtype = static_cast<int32_t>(lent.dtype());
    buffer.on_device = &device_of(lent) != &cpu_device() ? 1 : 0;
    buffer.device = device_of(tensor).name().c_str();
    buffer.member = member;
  }

  void give_back(const Tensor& tensor) {
    if (lent.storage() != tensor.storage()) assign(lent, tensor);
    lent = {};
  }

  Tensor lent;
  tnr_buffer buffer{};
};

tnr_part part_at(int64_t offset, const std::string& name, const Shape& shape) {
  tnr_part part{name.c_str(), offset, shape.count(), shape.size(), {}, {}};
  const Dims strides = dense_strides(shape, row_major(shape.size()));
  std::copy(shape.begin(), shape.end(), part.shape);
  std::copy(strides.begin(), strides.end(), part.strides);
  return part;
}

}  // namespace

const tnr_hook* Hooks::summing() const {
  const tnr_hook* found = nullptr;
  for (const auto& hook : list) {
    if (hook->sum == nullptr) continue;
    if (found != nullptr) {
      fail(ErrorKind::argument,
           {"Two hooks sum over processes, which would count rows twice.\n", "Keep one of them."});
    }
    found = hook.get();
  }
  return found;
}

void Hooks::sum(const Tensor& tensor) const {
  const tnr_hook& hook = *summing();
  Loan loan(tensor, hook, member);
  call_foreign(kOwner,
               [&](tnr_message* message) { return hook.sum(hook.closure, &loan.buffer, message); });
  loan.give_back(tensor);
}

void Hooks::abandon() const noexcept {
  for (const auto& hook : list) {
    if (hook->abandon != nullptr) hook->abandon(hook->closure);
  }
}

class Buckets::Exchange {
 public:
  struct Bucket {
    Type type;
    std::vector<tnr_part> parts;
    Loan loan;
  };

  Exchange(Hooks hooks, const std::vector<Gradient>& gradients) : hooks_(std::move(hooks)) {
    const int64_t asked = hooks_.list[0]->bucket_bytes;
    const int64_t full = asked > 0 ? asked : kDefaultBucketBytes;
    for (const auto& [weight, type] : gradients) {
      if (buckets_.empty() || buckets_.back().type.dtype != type.dtype ||
          bytes_of(buckets_.back().type) >= full) {
        buckets_.push_back({{type.dtype, {0}}, {}, {}});
      }
      int64_t& count = buckets_.back().type.shape[0];
      buckets_.back().parts.push_back(part_at(count, hooks_.weight_names.at(weight), type.shape));
      count += type.shape.count();
    }
  }

  const Bucket& bucket(size_t index) const { return buckets_.at(index); }

  void offer(size_t hook_index, size_t index, const Tensor& tensor) {
    const tnr_hook& hook = *hooks_.list[hook_index];
    if (hook.ready == nullptr) return;
    Bucket& bucket = buckets_[index];
    bucket.loan = Loan(tensor, hook, hooks_.member);
    bucket.loan.buffer.part_count = static_cast<int32_t>(bucket.parts.size());
    bucket.loan.buffer.parts = bucket.parts.data();
    call_foreign(kOwner, [&](tnr_message* message) {
      return hook.ready(hook.closure, &bucket.loan.buffer, message);
    });
  }

  void finish(const Tensors& tensors) {
    for (size_t h = 0; h < hooks_.list.size(); ++h) {
      const tnr_hook& hook = *hooks_.list[h];
      for (size_t i = 0; h > 0 && i < tensors.size(); ++i) offer(h, i, tensors[i]);
      if (hook.finish != nullptr) {
        call_foreign(kOwner,
                     [&](tnr_message* message) { return hook.finish(hook.closure, message); });
      }
      for (size_t i = 0; hook.ready != nullptr && i < tensors.size(); ++i)
        buckets_[i].loan.give_back(tensors[i]);
    }
  }

 private:
  Hooks hooks_;
  std::vector<Bucket> buckets_;
};

Buckets::Buckets(const Hooks& hooks, const std::vector<Gradient>& gradients)
    : exchange_(std::make_shared<Exchange>(hooks, gradients)) {}

Tensor Buckets::add(Queue& queue, const Tensor& gradient) {
  if (parts_in_last_ == 0) buckets_.push_back(queue.empty(exchange_->bucket(buckets_.size()).type));
  const size_t index = buckets_.size() - 1;
  const std::vector<tnr_part>& parts = exchange_->bucket(index).parts;
  const tnr_part& part = parts[parts_in_last_++];
  Tensor place = buckets_[index].sliced(0, part.offset, part.count);
  queue.copy(gradient, queue.reshape(place, gradient.shape()));
  if (parts_in_last_ == parts.size()) {
    parts_in_last_ = 0;
    queue.call_host({buckets_[index]}, {buckets_[index]},
                    [exchange = exchange_, index](const Tensors& bucket, const Tensors&) {
                      exchange->offer(0, index, bucket[0]);
                    });
  }
  return place;
}

void Buckets::finish(Queue& queue) {
  queue.call_host(buckets_, buckets_, [exchange = exchange_](const Tensors& all, const Tensors&) {
    exchange->finish(all);
  });
}

}  // namespace tnr
