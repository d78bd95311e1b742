// A back end from another version of tnr: it refuses the handshake.
#include <stddef.h>
#include <stdint.h>

const void* tnr_get_backend(uint16_t major, uint16_t minor) {
  (void)major;
  (void)minor;
  return NULL;
}
