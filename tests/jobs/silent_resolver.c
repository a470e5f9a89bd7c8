// Preloaded, it asks no name server. It ends a process that has waited for its answer.
#include <netdb.h>
#include <unistd.h>

int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  sleep(30);
  _exit(9);
}
