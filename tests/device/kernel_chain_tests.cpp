// Chains against the CPU's, and against their steps one by one.
#include <cmath>

#include "chain_examples.h"
#include "kernel_cases.h"

namespace tnr::test {
namespace {

// The inputs take the layouts in turn.
Case chain_case(const ChainExample& chain, const Extents& shape,
                const std::vector<Layout>& layouts) {
  Case call{TNR_KERNEL_CHAIN, {}, {}, chain.params};
  for (unsigned i = 0; i < chain.inputs.size(); ++i) {
    Array input(static_cast<DType>(chain.inputs[i]), shape, layouts[i % layouts.size()]);
    call.inputs.push_back(input.randomize(-4, 4, i));
  }
  for (const tnr_dtype dtype : chain.outputs)
    call.outputs.emplace_back(static_cast<DType>(dtype), shape);
  return call;
}

DEVICE_TEST(kernel_chains_round_as_the_cpu_in_every_layout) {
  const std::vector mixed{Layout::spaced, Layout::repeated, Layout::reversed, Layout::row_major};
  for (const ChainExample& chain : {arithmetic_chain(), widest_chain()}) {
    for (const Extents& shape : {Extents{}, Extents{3, 5, 7}, Extents{for_card(301), 113}}) {
      expect_same_results(chain_case(chain, shape, {Layout::row_major}));
      expect_same_results(chain_case(chain, shape, mixed));
    }
  }
}

DEVICE_TEST(kernel_chains_work_in_place) {
  Case call = chain_case(arithmetic_chain(), {for_card(301), 113}, {Layout::row_major});
  call.outputs[0] = call.inputs[0];
  call.inputs.erase(call.inputs.begin());
  call.in_place = true;
  expect_same_results(call);
}

DEVICE_TEST(kernel_chains_have_every_function) {
  for (const ChainExample& chain : function_chains()) {
    Case call = chain_case(chain, {300}, {Layout::row_major});
    // Whole second operands suit polygamma, and meet equal first ones.
    for (int i = 0; i < 20; ++i) call.inputs.back().set(i, i % 4);
    int64_t position = 0;
    for (const double edge : {0.0, 1.0, -1.0, 200.0, HUGE_VAL, -HUGE_VAL, double{NAN}}) {
      call.inputs[0].set(position++, edge);
    }
    const Outcome fused = run_on(plain_gpu(), call);
    EXPECT(fused.error.empty());
    for (int i = 0; i < chain.params.count; ++i) {
      const tnr_chain_step& step = chain.params.steps[i];
      const Array alone = run_on(plain_gpu(), {static_cast<tnr_kernel>(step.kernel),
                                               call.inputs,
                                               {call.outputs[i]},
                                               tnr_function_params{step.function}})
                              .outputs[0];
      bool same = true;
      for (int64_t at = 0; at < alone.count(); ++at) {
        const long double a = fused.outputs[i].get(at);
        const long double b = alone.get(at);
        same = same && (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a / b - 1) < 1e-6);
      }
      expect(same, join({"function ", step.function, " of kernel ", step.kernel, " in a chain"}));
    }
  }
}

DEVICE_TEST(kernel_chains_compile_once_for_all_sizes_and_strides) {
  const auto run = [](const Extents& shape, Layout layout) {
    EXPECT(run_on(plain_gpu(), chain_case(arithmetic_chain(), shape, {layout})).error.empty());
  };
  run({4, 5}, Layout::row_major);
  const int64_t compiled = plain_gpu().option("count:kernels_compiled");
  const int64_t modules = stand_in_counter("modules");
  const int64_t launches = plain_gpu().option("count:chain_launches");
  run({1}, Layout::row_major);
  run({7, 3, 2}, Layout::repeated);
  EXPECT(plain_gpu().option("count:kernels_compiled") == compiled);
  EXPECT(stand_in_counter("modules") == modules);
  EXPECT(plain_gpu().option("count:chain_launches") == launches + 2);
}

}  // namespace
}  // namespace tnr::test
