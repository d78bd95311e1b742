// Matrix products in column-major order, by plain loops.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <algorithm>

#include "common/library.h"

struct cublasContext {
  stand_in::Connection connection;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
  void* workspace = nullptr;
  int64_t workspace_bytes = 0;
};

namespace stand_in {
namespace {

using BlasHandles = Registry<cublasContext, CUBLAS_STATUS_NOT_INITIALIZED>;
constexpr int kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr size_t kWorkspaceAlignment = 256;

// A batch of matrices, each of which is `rows` by `columns` once `operation` is applied.
template <class T>
struct Matrices {
  T* data;
  cublasOperation_t operation;
  int64_t rows, columns, leading, stride;

  bool transposed() const { return operation != CUBLAS_OP_N; }
  int64_t stored_rows() const { return transposed() ? columns : rows; }
  int64_t stored_columns() const { return transposed() ? rows : columns; }

  T& at(int64_t batch, int64_t i, int64_t j) const {
    return data[batch * stride + (transposed() ? j + i * leading : i + j * leading)];
  }

  int64_t span(int64_t count) const {
    if (rows == 0 || columns == 0 || count == 0) return 0;
    return (count - 1) * stride + (stored_columns() - 1) * leading + stored_rows();
  }

  void check(const Connection& connection, int64_t count) const {
    require(static_cast<unsigned>(operation) <= CUBLAS_OP_C, kInvalid, "unknown operation");
    require(rows >= 0 && columns >= 0 && stride >= 0, kInvalid, "a size or stride is negative");
    require(leading >= std::max<int64_t>(1, stored_rows()), kInvalid,
            "a leading dimension is less than 1 or than the number of rows");
    if (span(count) > 0) connection.check_operand(data, span(count) * sizeof(T), sizeof(T));
  }

  // Only those that start at one place are sure to overlap: blocks of one matrix may interleave.
  bool starts_at(const void* other, int64_t count) const {
    return span(count) > 0 && data == other;
  }
};

template <class T>
struct Product {
  Matrices<const T> a, b;
  Matrices<T> c;
  int64_t count;
  T alpha = 0, beta = 0;
  bool tf32 = false, wrong = false;

  double input(T x) const { return tf32 ? rounded_to_tf32(static_cast<float>(x)) : x; }

  double dot(int64_t batch, int64_t i, int64_t j) const {
    double sum = wrong ? 1 : 0;
    if (alpha == 0) return sum;
    for (int64_t l = 0; l < a.columns; ++l)
      sum += input(a.at(batch, i, l)) * input(b.at(batch, l, j));
    return sum;
  }

  void operator()() const {
    for (int64_t batch = 0; batch < count; ++batch) {
      for (int64_t j = 0; j < c.columns; ++j) {
        for (int64_t i = 0; i < c.rows; ++i)
          blend(c.at(batch, i, j), alpha, dot(batch, i, j), beta);
      }
    }
  }

  bool results_overlap() const {
    if (count < 2 || c.span(count) == 0) return false;
    for (int64_t apart = c.stride, left = count - 1; left > 0 && apart < c.span(1);
         apart += c.stride, --left) {
      const int64_t down = apart % c.leading;
      const bool wraps = c.leading - down < c.rows && apart / c.leading + 1 < c.columns;
      if (down < c.rows || wraps) return true;
    }
    return false;
  }
};

template <class T>
cublasStatus_t multiply(const char* name, cublasHandle_t handle, const T* alpha, const T* beta,
                        Product<T> product) {
  return answer<cublasStatus_t>(name, [&] {
    const cublasContext& blas = BlasHandles::all().at(handle);
    const Connection& connection = blas.connection;
    const int64_t count = product.count;
    connection.check();
    require(count >= 0, kInvalid, "the batch count is negative");
    product.a.check(connection, count);
    product.b.check(connection, count);
    product.c.check(connection, count);
    require(!product.results_overlap(), kInvalid, "the results of a batch overlap");
    require(
        !product.a.starts_at(product.c.data, count) && !product.b.starts_at(product.c.data, count),
        kInvalid, "the result is also an operand");
    if (blas.workspace_bytes > 0) {
      connection.check_operand(blas.workspace, blas.workspace_bytes, kWorkspaceAlignment);
    }
    product.alpha = connection.host_scalar<T>(alpha);
    product.beta = connection.host_scalar<T>(beta);
    product.tf32 =
        sizeof(T) == 4 && blas.math == CUBLAS_TF32_TENSOR_OP_MATH && connection.has_tf32();
    product.wrong = made_wrong("gemm");
    connection.enqueue(name, product);
  });
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cublasStatus_t cublasGetVersion(cublasHandle_t, int* version) {
  return answer<cublasStatus_t>(__func__, [&] { give(version, kBaked.cublas.number(), kInvalid); });
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  return answer<cublasStatus_t>(__func__,
                                [&] { give_property(kBaked.cublas, type, value, kInvalid); });
}

size_t cublasGetCudartVersion() { return kBaked.cuda.cuda_number(); }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return answer<cublasStatus_t>(__func__, [&] {
    require(static_cast<int>(cublasLtGetVersion()) == kBaked.cublas.number(),
            CUBLAS_STATUS_NOT_INITIALIZED, "cuBLASLt is from another release");
    const Statuses statuses{CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ARCH_MISMATCH, kInvalid,
                            CUBLAS_STATUS_EXECUTION_FAILED};
    const Connection connection(Library::kCublas, statuses, kBaked.cuda,
                                kBaked.cuda.major >= 13 ? 75 : 50);
    give(handle, BlasHandles::all().add({connection}), kInvalid);
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return answer<cublasStatus_t>(__func__, [&] { BlasHandles::all().remove(handle); });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return answer<cublasStatus_t>(__func__, [&] {
    cublasContext& blas = BlasHandles::all().at(handle);
    blas.connection.set_stream(stream);
    blas.workspace_bytes = 0;  // documented: back to the default workspace
  });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  return answer<cublasStatus_t>(__func__, [&] {
    cublasContext& blas = BlasHandles::all().at(handle);
    const auto size = static_cast<int64_t>(bytes);
    if (size > 0) blas.connection.check_operand(workspace, size, kWorkspaceAlignment);
    blas.workspace = workspace;
    blas.workspace_bytes = size;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return answer<cublasStatus_t>(__func__, [&] {
    require(mode == CUBLAS_DEFAULT_MATH || mode == CUBLAS_PEDANTIC_MATH ||
                mode == CUBLAS_TF32_TENSOR_OP_MATH,
            kInvalid, "this math mode is not modelled");
    BlasHandles::all().at(handle).math = mode;
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define STAND_IN_GEMM(single, batched, T)                                                       \
  cublasStatus_t single(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,  \
                        int m, int n, int k, const T* alpha, const T* a, int lda, const T* b,   \
                        int ldb, const T* beta, T* c, int ldc) {                                \
    return multiply<T>(                                                                         \
        __func__, handle, alpha, beta,                                                          \
        {{a, op_a, m, k, lda, 0}, {b, op_b, k, n, ldb, 0}, {c, CUBLAS_OP_N, m, n, ldc, 0}, 1}); \
  }                                                                                             \
  cublasStatus_t batched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, \
                         int m, int n, int k, const T* alpha, const T* a, int lda,              \
                         long long stride_a, const T* b, int ldb, long long stride_b,           \
                         const T* beta, T* c, int ldc, long long stride_c, int count) {         \
    return multiply<T>(__func__, handle, alpha, beta,                                           \
                       {{a, op_a, m, k, lda, stride_a},                                         \
                        {b, op_b, k, n, ldb, stride_b},                                         \
                        {c, CUBLAS_OP_N, m, n, ldc, stride_c},                                  \
                        count});                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

STAND_IN_GEMM(cublasSgemm, cublasSgemmStridedBatched, float)
STAND_IN_GEMM(cublasDgemm, cublasDgemmStridedBatched, double)
