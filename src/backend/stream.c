/* The functions of spargel_cuda.h, which every build has. */
#include "backend/backend.h"
#include "spargel_cuda.h"

static spargel_status check_streams(const spargel_context *context) {
  SPG_NOT_NULL(context);
  if (!context->backend->stream)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "a %s context has no CUDA stream",
                    spargel_backend_name(context->info.backend));
  return SPARGEL_OK;
}

spargel_status spargel_cuda_stream(const spargel_context *context, struct CUstream_st **stream) {
  SPG_TRY(check_streams(context));
  SPG_NOT_NULL(stream);
  *stream = context->backend->stream(context);
  return SPARGEL_OK;
}

spargel_status spargel_cuda_set_stream(spargel_context *context, struct CUstream_st *stream) {
  SPG_TRY(check_streams(context));
  return context->backend->set_stream(context, stream);
}
