// For LD_PRELOAD: counts what enters and leaves the decoders of any libavcodec in the process.
#define _GNU_SOURCE
#include <dlfcn.h>

typedef int (*Function)(void* decoder, void* item);

_Atomic long packets_sent, frames_received;

static int forward(const char* name, void* decoder, void* item, _Atomic long* count) {
  // A decoder starts with its class, which lies in the copy of the library that made it.
  Dl_info place;
  dladdr(*(void**)decoder, &place);
  void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const int status = ((Function)dlsym(library, name))(decoder, item);
  if (status == 0 && item) ++*count;
  return status;
}

int avcodec_send_packet(void* decoder, void* packet) {
  return forward("avcodec_send_packet", decoder, packet, &packets_sent);
}

int avcodec_receive_frame(void* decoder, void* frame) {
  return forward("avcodec_receive_frame", decoder, frame, &frames_received);
}
