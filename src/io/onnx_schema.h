// The fields of onnx.proto that tnr reads.
#ifndef TNR_IO_ONNX_SCHEMA_H
#define TNR_IO_ONNX_SCHEMA_H

#include "io/protobuf.h"

namespace tnr::io::onnx {

enum MessageType {
  kModel,
  kOpset,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kValueInfo,
  kType,
  kTensorType,
  kShape,
  kDimension,
  kTensor,
  kSparseTensor,
  kKeyValue
};

const Schema& schema();

}  // namespace tnr::io::onnx

#endif
