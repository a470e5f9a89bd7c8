// Three symbols are all that would tie a wheel to a newer system than glibc 2.34 with the libstdc++
// of GCC 11. Portable.cmake has the linker send their callers here.

#include <sys/random.h>

#include <cstddef>
#include <cstdlib>

#if defined(__x86_64__)
asm(".symver older_hypot, hypot@GLIBC_2.2.5");
#else
asm(".symver older_hypot, hypot@GLIBC_2.17");
#endif
asm(".symver older_wait, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");

extern "C" {

double older_hypot(double x, double y);
void older_wait(void* condition, void* lock);

// The newer one differs only in how it reports an overflow.
double __wrap_hypot(double x, double y) {
  return older_hypot(x, y);
}

// The newer one differs only under pthread_cancel, which Feedline never calls.
void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(void* condition, void* lock) {
  older_wait(condition, lock);
}

// expat salts its hash tables with a few bytes. glibc's own also aborts if the kernel gives none.
void __wrap_arc4random_buf(void* bytes, size_t size) {
  if (getentropy(bytes, size) != 0) std::abort();
}
}
