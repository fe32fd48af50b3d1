/* A GenTL producer that is genicam's own viky.cti, but for a few functions that go to hooks in gentl.py.
   All their arguments are integers or pointers, so one signature serves. */
#include <stdint.h>

typedef int32_t (*hook)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

#define HOOKED(name)                                                                       \
    hook hook_##name;                                                                      \
    int32_t name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f) { \
        return hook_##name(a, b, c, d, e, f);                                              \
    }

HOOKED(GCGetPortURLInfo)
HOOKED(GCReadPort)
HOOKED(GCWritePort)
HOOKED(IFOpenDevice)
HOOKED(DevClose)
HOOKED(DSQueueBuffer)
HOOKED(DSGetBufferInfo)
HOOKED(EventGetData)
