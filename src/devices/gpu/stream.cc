#include "devices/gpu/stream.h"

namespace weft::gpu {

Fence::Event::Event(const Context& event_context) : context(event_context) {
  WEFT_CUDA(cuEventCreate, &handle, CU_EVENT_DISABLE_TIMING);
}

// The driver keeps it for as long as a stream has yet to reach or wait for it.
Fence::Event::~Event() {
  const Context::Current current(context);
  cuda().cuEventDestroy(handle);
}

bool Fence::has_passed() const {
  if (!event_ || event_->has_passed) return true;
  const Context::Current current(event_->context);
  const CUresult status = cuda().cuEventQuery(event_->handle);
  if (status == CUDA_ERROR_NOT_READY) return false;
  check(status, "cuEventQuery");
  return event_->has_passed = true;
}

void Fence::wait() const {
  if (!event_ || event_->has_passed) return;
  const Context::Current current(event_->context);
  WEFT_CUDA(cuEventSynchronize, event_->handle);
  event_->has_passed = true;
}

Stream::Stream(const Context& context) : context_(context) {
  const Context::Current current(context_);
  WEFT_CUDA(cuStreamCreate, &handle_, CU_STREAM_NON_BLOCKING);
}

Stream::~Stream() {
  const Context::Current current(context_);
  cuda().cuStreamSynchronize(handle_);
  cuda().cuStreamDestroy(handle_);
}

void Stream::follow(const Fence& fence) {
  if (fence.event_ && !fence.event_->has_passed)
    WEFT_CUDA(cuStreamWaitEvent, handle_, fence.event_->handle, CU_EVENT_WAIT_DEFAULT);
}

Fence Stream::mark() {
  Fence fence;
  fence.event_ = std::make_shared<Fence::Event>(context_);
  WEFT_CUDA(cuEventRecord, fence.event_->handle, handle_);
  return fence;
}

}  // namespace weft::gpu
