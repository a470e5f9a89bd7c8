// For LD_PRELOAD: counts the frames that leave any copy of libavcodec in the process.
#define _GNU_SOURCE
#include <dlfcn.h>

typedef int (*Receive)(void* decoder, void* frame);

_Atomic long frames_decoded;

int avcodec_receive_frame(void* decoder, void* frame) {
  // A decoder starts with its class, which lies in the copy that made it.
  Dl_info place;
  dladdr(*(void**)decoder, &place);
  void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const int status = ((Receive)dlsym(library, "avcodec_receive_frame"))(decoder, frame);
  if (status == 0) ++frames_decoded;
  return status;
}
