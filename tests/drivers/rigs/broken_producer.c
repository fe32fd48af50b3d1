/* A producer that loads and opens, and then fails to list its interfaces, as one does whose service is down.
   What it does not define comes from genicam's viky.cti, and is never reached. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { IO_ERROR = -1010, STRING = 1 };

static int32_t empty(int32_t *kind, char *value, size_t *size) {
    if (kind) *kind = STRING;
    if (value) memset(value, 0, *size);
    else *size = 1;
    return 0;
}

int32_t GCInitLib(void) { return 0; }
int32_t GCCloseLib(void) { return 0; }
int32_t GCGetInfo(int32_t command, int32_t *kind, char *value, size_t *size) { return empty(kind, value, size); }
int32_t GCGetLastError(int32_t *code, char *text, size_t *size) { *code = IO_ERROR; return empty(0, text, size); }
int32_t GCGetNumPortURLs(void *port, uint32_t *count) { *count = 0; return 0; }
int32_t TLOpen(void **system) { *system = (void *)1; return 0; }
int32_t TLClose(void *system) { return 0; }
int32_t TLGetInfo(void *system, int32_t command, int32_t *kind, char *value, size_t *size) {
    return empty(kind, value, size);
}
int32_t TLUpdateInterfaceList(void *system, uint8_t *changed, uint64_t timeout) { return IO_ERROR; }
