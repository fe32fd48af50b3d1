/* A stand-in for FTDI's D2XX library, with one Thorlabs controller whose bytes go to a pseudo-terminal.
   Like the real chip, it garbles everything until the baud rate and the flow control are right. */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

typedef unsigned long status;
enum { OK, INVALID_HANDLE, DEVICE_NOT_FOUND, DEVICE_NOT_OPENED, IO_ERROR };
enum { THORLABS = 0x0403FAF0, RTS_CTS = 0x100 };

char rig_path[512], rig_serial[16];
int rig_held, rig_open;
static int file, baud, flow, timeout_ms, wanted_id;

static int present(void) { return wanted_id == THORLABS && !access(rig_path, F_OK); }
static status health(void) {
    struct pollfd watch = {file, 0, 0};
    return !rig_open ? INVALID_HANDLE : poll(&watch, 1, 0) ? IO_ERROR : OK;
}

status FT_SetVIDPID(unsigned vendor, unsigned product) { wanted_id = vendor << 16 | product; return OK; }
status FT_CreateDeviceInfoList(unsigned *count) { *count = present(); return OK; }

status FT_GetDeviceInfoDetail(unsigned index, unsigned *flags, unsigned *type, unsigned *id, unsigned *place,
                              char *serial, char *description, void **handle) {
    *flags = rig_held;
    if (!rig_held) { /* a device that another program has open gives nothing away */
        *id = THORLABS;
        strcpy(serial, rig_serial);
    }
    return OK;
}

status FT_OpenEx(const char *serial, unsigned by, void **handle) {
    if (!present() || strcmp(serial, rig_serial)) return DEVICE_NOT_FOUND;
    if (rig_held || rig_open) return DEVICE_NOT_OPENED;
    file = open(rig_path, O_RDWR | O_NOCTTY | O_NONBLOCK);
    baud = flow = timeout_ms = 0;
    rig_open = 1;
    *handle = &file;
    return OK;
}

status FT_Close(void *handle) { rig_open = close(file); return OK; }
status FT_SetBaudRate(void *handle, unsigned rate) { baud = rate; return health(); }
status FT_SetFlowControl(void *handle, unsigned short mode) { flow = mode; return health(); }
status FT_SetTimeouts(void *handle, unsigned read_ms) { timeout_ms = read_ms; return health(); }
status FT_GetQueueStatus(void *handle, unsigned *count) { ioctl(file, FIONREAD, count); return health(); }

status FT_Read(void *handle, char *data, unsigned size, unsigned *count) {
    struct pollfd watch = {file, POLLIN, 0};
    poll(&watch, 1, timeout_ms ? timeout_ms : -1); /* zero means for ever */
    int got = read(file, data, size);
    *count = got > 0 ? got : 0;
    return health();
}

status FT_Write(void *handle, char *data, unsigned size, unsigned *count) {
    *count = baud == 115200 && flow == RTS_CTS ? write(file, data, size) : size;
    return health();
}
