#include "io/onnx_schema.h"

namespace tnr::io::onnx {

// NOLINTNEXTLINE(readability-function-size): it is one table
const Schema& schema() {
  using K = FieldKind;
  constexpr bool kRepeated = true;
  constexpr bool kSingle = false;
  static const Schema fields{
      {kModel, 1, "ir_version", K::integer},
      {kModel, 7, "graph", K::message, kSingle, kGraph},
      {kModel, 8, "opset_import", K::message, kRepeated, kOpset},
      {kModel, 25, "functions", K::message, kRepeated, kFunction},
      {kOpset, 1, "domain", K::text},
      {kOpset, 2, "version", K::integer},
      {kFunction, 1, "name", K::text},
      {kFunction, 4, "input", K::text, kRepeated},
      {kFunction, 5, "output", K::text, kRepeated},
      {kFunction, 7, "node", K::message, kRepeated, kNode},
      {kFunction, 9, "opset_import", K::message, kRepeated, kOpset},
      {kFunction, 10, "domain", K::text},
      {kFunction, 11, "attribute_proto", K::message, kRepeated, kAttribute},
      {kFunction, 13, "overload", K::text},
      {kGraph, 1, "node", K::message, kRepeated, kNode},
      {kGraph, 5, "initializer", K::message, kRepeated, kTensor},
      {kGraph, 11, "input", K::message, kRepeated, kValueInfo},
      {kGraph, 12, "output", K::message, kRepeated, kValueInfo},
      {kGraph, 15, "sparse_initializer", K::message, kRepeated, kSparseTensor},
      {kNode, 1, "input", K::text, kRepeated},
      {kNode, 2, "output", K::text, kRepeated},
      {kNode, 3, "name", K::text},
      {kNode, 4, "op_type", K::text},
      {kNode, 5, "attribute", K::message, kRepeated, kAttribute},
      {kNode, 7, "domain", K::text},
      {kNode, 8, "overload", K::text},
      {kAttribute, 1, "name", K::text},
      {kAttribute, 2, "f", K::float32},
      {kAttribute, 3, "i", K::integer},
      {kAttribute, 4, "s", K::text},
      {kAttribute, 5, "t", K::message, kSingle, kTensor},
      {kAttribute, 6, "g", K::message, kSingle, kGraph},
      {kAttribute, 7, "floats", K::float32, kRepeated},
      {kAttribute, 8, "ints", K::integer, kRepeated},
      {kAttribute, 9, "strings", K::text, kRepeated},
      {kAttribute, 20, "type", K::integer},
      {kAttribute, 21, "ref_attr_name", K::text},
      {kValueInfo, 1, "name", K::text},
      {kValueInfo, 2, "type", K::message, kSingle, kType},
      {kType, 1, "tensor_type", K::message, kSingle, kTensorType},
      {kType, 4, "sequence", K::bytes},
      {kType, 5, "map", K::bytes},
      {kType, 8, "sparse", K::bytes},
      {kType, 9, "optional", K::bytes},
      {kTensorType, 1, "elem_type", K::integer},
      {kTensorType, 2, "shape", K::message, kSingle, kShape},
      {kShape, 1, "dim", K::message, kRepeated, kDimension},
      {kDimension, 1, "dim_value", K::integer},
      {kDimension, 2, "dim_param", K::text},
      {kTensor, 1, "dims", K::integer, kRepeated},
      {kTensor, 2, "data_type", K::integer},
      {kTensor, 3, "segment", K::bytes},
      {kTensor, 4, "float_data", K::float32, kRepeated},
      {kTensor, 5, "int32_data", K::integer, kRepeated},
      {kTensor, 7, "int64_data", K::integer, kRepeated},
      {kTensor, 8, "name", K::text},
      {kTensor, 9, "raw_data", K::bytes},
      {kTensor, 10, "double_data", K::float64, kRepeated},
      {kTensor, 11, "uint64_data", K::integer, kRepeated},
      {kTensor, 13, "external_data", K::message, kRepeated, kKeyValue},
      {kTensor, 14, "data_location", K::integer},
      {kSparseTensor, 1, "values", K::message, kSingle, kTensor},
      {kKeyValue, 1, "key", K::text},
      {kKeyValue, 2, "value", K::text},
  };
  return fields;
}

}  // namespace tnr::io::onnx
