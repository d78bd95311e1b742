// Names for the statuses that the stand-in gives, or that tests ask it to give.
#include "driver/state.h"

namespace {

struct ErrorText {
  CUresult status;
  const char* name;
  const char* description;
};

#define STAND_IN_ERROR(name, description) \
  ErrorText { CUDA_ERROR_##name, "CUDA_ERROR_" #name, description }

constexpr ErrorText kErrors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    STAND_IN_ERROR(INVALID_VALUE, "invalid argument"),
    STAND_IN_ERROR(OUT_OF_MEMORY, "out of memory"),
    STAND_IN_ERROR(NOT_INITIALIZED, "initialization error"),
    STAND_IN_ERROR(DEINITIALIZED, "the driver is shutting down"),
    STAND_IN_ERROR(STUB_LIBRARY, "the driver is a stub library"),
    STAND_IN_ERROR(DEVICE_UNAVAILABLE, "the device is busy or unavailable"),
    STAND_IN_ERROR(NO_DEVICE, "no CUDA device is detected"),
    STAND_IN_ERROR(INVALID_DEVICE, "invalid device ordinal"),
    STAND_IN_ERROR(INVALID_IMAGE, "the kernel image is invalid"),
    STAND_IN_ERROR(INVALID_CONTEXT, "invalid context"),
    STAND_IN_ERROR(NO_BINARY_FOR_GPU, "no kernel image suits the device"),
    STAND_IN_ERROR(ECC_UNCORRECTABLE, "uncorrectable ECC error"),
    STAND_IN_ERROR(UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    STAND_IN_ERROR(OPERATING_SYSTEM, "a call to the operating system failed"),
    STAND_IN_ERROR(INVALID_HANDLE, "invalid handle"),
    STAND_IN_ERROR(ILLEGAL_STATE, "the operation is not allowed in this state"),
    STAND_IN_ERROR(NOT_FOUND, "named symbol not found"),
    STAND_IN_ERROR(ILLEGAL_ADDRESS, "illegal memory access"),
    STAND_IN_ERROR(LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    STAND_IN_ERROR(LAUNCH_TIMEOUT, "the launch timed out"),
    STAND_IN_ERROR(ASSERT, "an assertion failed on the device"),
    STAND_IN_ERROR(HARDWARE_STACK_ERROR, "stack error on the device"),
    STAND_IN_ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    STAND_IN_ERROR(LAUNCH_FAILED, "the launch failed"),
    STAND_IN_ERROR(NOT_SUPPORTED, "the operation is not supported"),
    STAND_IN_ERROR(SYSTEM_NOT_READY, "the system is not ready"),
    STAND_IN_ERROR(SYSTEM_DRIVER_MISMATCH, "the driver and its kernel module differ"),
    STAND_IN_ERROR(COMPAT_NOT_SUPPORTED_ON_DEVICE, "the card has no forward compatibility"),
    STAND_IN_ERROR(STREAM_CAPTURE_UNSUPPORTED, "not allowed during capture"),
    STAND_IN_ERROR(STREAM_CAPTURE_INVALIDATED, "an earlier error ended the capture"),
    STAND_IN_ERROR(STREAM_CAPTURE_ISOLATION, "a wait for work outside the capture"),
    STAND_IN_ERROR(STREAM_CAPTURE_IMPLICIT, "the default stream would join a capture"),
    STAND_IN_ERROR(CAPTURED_EVENT, "the event was recorded in a capture"),
    STAND_IN_ERROR(STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"),
    STAND_IN_ERROR(UNKNOWN, "unknown error"),
};

CUresult look_up(CUresult status, const char* ErrorText::*field, const char** text) {
  if (text == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *text = nullptr;
  for (const ErrorText& error : kErrors) {
    if (error.status == status) *text = error.*field;
  }
  return *text == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

}  // namespace

CUresult cuGetErrorName(CUresult status, const char** text) {
  return look_up(status, &ErrorText::name, text);
}

CUresult cuGetErrorString(CUresult status, const char** text) {
  return look_up(status, &ErrorText::description, text);
}
