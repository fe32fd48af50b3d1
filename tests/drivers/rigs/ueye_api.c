/* A stand-in for IDS's libueye_api, with one UI-3370CP-C-HQ and the habits that its manual describes.
   It checks signatures, structures, constants and the order of calls; it is no evidence of the real camera. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, FAILED = -1, BAD_HANDLE = 1, CANNOT_OPEN = 3, CAPTURE_ERROR = 3, TIMED_OUT = 122,
       BAD_PARAMETER = 125, CAPTURE_RUNNING = 140, NOT_SUPPORTED = 155, BAD_FORMAT = 174 };
enum { RAW8 = 11, RAW10 = 33, RAW12 = 27, RAW16 = 29, GET = 0x8000, DEVICE_ID = 7, SLOTS = 8 };

/* Mirrored by ueye.py, which sets the first group and reads the second. */
struct {
    void (*scene)(double exposure_ms, int gain_percent, uint16_t *counts);
    int rows, columns, first_pixel, mono, cameras, has_trigger, only_mode, gamma_sticks, high_aligned;
    int unplugged, silent, busy, capture_errors;
    int open, allocated, clock_mhz, sensor_bits, automatic, hardware_gamma, boost, gamma, hot_pixels, mirror;
    int colour_gain;
} rig;

typedef struct { int x, y, width, height; } Rect;
typedef struct { int x, y; } Pair;
typedef struct { uint32_t camera, device, sensor, in_use; char serial[16], model[16]; uint32_t status, spare[2];
                 char full_model[32]; uint32_t spare2[5]; } Listing;
typedef struct { uint16_t id; char name[32], colour_mode; uint32_t width, height; int gains[4], global_shutter;
                 uint16_t pixel_size; char first_pixel, spare[13]; } Sensor;
typedef struct { uint32_t timeout_ms; char **memory; int *id; } Wait;

static struct { char *memory; int width, height, bits, pitch, in_sequence, taken; } slots[SLOTS];
static int queue[SLOTS], queued, queue_on, live, trigger, mode, gain, latched_gain;
static double frame_ms, exposure_ms, latched_ms;
static Rect area;

#define CHECK(h) if (h != DEVICE_ID || !rig.open) return BAD_HANDLE; if (rig.unplugged) return FAILED
#define PARAMETER(type) type *value = parameter; if (size != sizeof(type)) return BAD_PARAMETER

int is_GetNumberOfCameras(int *count) { *count = rig.unplugged ? 0 : rig.cameras; return OK; }

int is_GetCameraList(uint32_t *list) {
    Listing *cameras = (Listing *)(list + 1);
    for (uint32_t i = 0; i < *list; i++) {
        cameras[i] = (Listing){.camera = 1, .device = DEVICE_ID + i, .model = "UI337xCP-C",
                               .full_model = "UI337xCP-C-HQ"};
        snprintf(cameras[i].serial, 16, "%u", 4103000001u + i);
    }
    return OK;
}

int is_InitCamera(uint32_t *handle, void *window) {
    if (*handle != (DEVICE_ID | 0x8000) || rig.unplugged || rig.busy || rig.open) return CANNOT_OPEN;
    *handle = DEVICE_ID;
    area = (Rect){0, 0, rig.columns, rig.rows};
    rig.open = rig.hardware_gamma = rig.boost = 1;
    rig.automatic = 15, rig.gamma = 160, rig.hot_pixels = 2, rig.mirror = 8, rig.colour_gain = 20;
    rig.clock_mhz = 200, rig.sensor_bits = 8;
    mode = 1, gain = latched_gain = 130, frame_ms = 40, exposure_ms = latched_ms = 5;
    queued = queue_on = live = trigger = 0;
    return OK;
}

int is_ExitCamera(uint32_t h) { if (h != DEVICE_ID || !rig.open) return BAD_HANDLE; rig.open = 0; return OK; }

int is_GetSensorInfo(uint32_t h, Sensor *sensor) {
    CHECK(h);
    *sensor = (Sensor){.name = "UI337xCP-C", .colour_mode = rig.mono ? 1 : 2, .width = rig.columns,
                       .height = rig.rows, .gains = {1, 1, 1, 1}, .pixel_size = 550,
                       .first_pixel = rig.first_pixel};
    return OK;
}

int is_SetDisplayMode(uint32_t h, int display) { CHECK(h); return display == 1 ? OK : BAD_PARAMETER; }

int is_SetColorMode(uint32_t h, int wanted) {
    CHECK(h);
    if (wanted == GET) return mode;
    if (rig.only_mode && wanted != rig.only_mode) return BAD_FORMAT;
    mode = wanted;
    return OK;
}

int is_DeviceFeature(uint32_t h, uint32_t command, void *parameter, uint32_t size) {
    CHECK(h); PARAMETER(uint32_t);
    if (command != 44) return NOT_SUPPORTED;
    rig.sensor_bits = *value == 4 ? 12 : *value == 2 ? 10 : 8;
    return OK;
}

int is_AOI(uint32_t h, uint32_t command, void *parameter, uint32_t size) {
    CHECK(h);
    if (command == 1 || command == 2) {
        PARAMETER(Rect);
        if (command == 2) { *value = area; return OK; }
        if (live) return CAPTURE_RUNNING;
        if (value->x % 2 || value->y % 2 || value->width % 16 || value->height % 2 ||
            value->x + value->width > rig.columns || value->y + value->height > rig.rows) return BAD_PARAMETER;
        area = *value;
        exposure_ms *= 0.9; /* the timing changes with the area */
        return OK;
    }
    PARAMETER(Pair);
    if (command == 17) *value = (Pair){2, 2};
    else if (command == 8 || command == 18) *value = (Pair){16, 2};
    else return NOT_SUPPORTED;
    return OK;
}

int is_SetAutoParameter(uint32_t h, int command, double *value, double *unused) {
    CHECK(h);
    if (command > 0x8807) return NOT_SUPPORTED;
    int bit = 1 << (command - 0x8800) / 2;
    if (command & 1) *value = !!(rig.automatic & bit);
    else rig.automatic = *value ? rig.automatic | bit : rig.automatic & ~bit;
    return OK;
}

static int flag(int *state, int value) { if (value >= GET) return *state; *state = value; return OK; }
int is_SetHardwareGamma(uint32_t h, int value) { CHECK(h); return flag(&rig.hardware_gamma, value); }
int is_SetGainBoost(uint32_t h, int value) { CHECK(h); return flag(&rig.boost, value); }
int is_SetRopEffect(uint32_t h, int effect, int on, int unused) {
    CHECK(h);
    return flag(&rig.mirror, effect == GET ? GET : on ? rig.mirror | effect : rig.mirror & ~effect);
}

int is_Gamma(uint32_t h, uint32_t command, void *parameter, uint32_t size) {
    CHECK(h); PARAMETER(int);
    if (command == 3) *value = rig.gamma;
    else if (command == 1 && !rig.gamma_sticks) rig.gamma = *value;
    return OK;
}

int is_HotPixel(uint32_t h, uint32_t command, int *value, uint32_t size) {
    CHECK(h);
    if (command == GET) *value = rig.hot_pixels; else rig.hot_pixels = command;
    return OK;
}

int is_SetHardwareGain(uint32_t h, int master, int red, int green, int blue) {
    CHECK(h);
    if (master > GET) return rig.colour_gain;
    gain = 100 + 3 * master, rig.colour_gain = red + green + blue;
    return OK;
}

int is_SetHWGainFactor(uint32_t h, int command, int factor) {
    CHECK(h);
    if (command == 0x800c) return 100 + 3 * factor;
    if (command == 0x8004) gain = factor;
    return gain;
}

int is_PixelClock(uint32_t h, uint32_t command, uint32_t *value, uint32_t size) {
    CHECK(h);
    uint32_t top = rig.sensor_bits > 8 ? 120 : 400;
    if (size != (command == 3 ? 12 : 4)) return BAD_PARAMETER;
    if (command == 3) value[0] = 38, value[1] = top, value[2] = 1;
    else if (command == 4) *value = 200;
    else if (command == 5) *value = rig.clock_mhz;
    else if (command != 6 || *value < 38 || *value > top) return BAD_PARAMETER;
    else rig.clock_mhz = *value;
    return OK;
}

int is_GetFrameTimeRange(uint32_t h, double *shortest, double *longest, double *step) {
    CHECK(h);
    *shortest = 0.01, *longest = 0.5, *step = 1e-5;
    return OK;
}

int is_SetFrameRate(uint32_t h, double rate, double *taken) {
    CHECK(h);
    frame_ms = fmin(fmax(1e3 / rate, 10), 500), exposure_ms = fmin(exposure_ms, frame_ms), *taken = 1e3 / frame_ms;
    return OK;
}

int is_Exposure(uint32_t h, uint32_t command, void *parameter, uint32_t size) {
    CHECK(h); PARAMETER(double);
    if (command == 12) exposure_ms = fmin(fmax(round(*value / 0.04), 1) * 0.04, frame_ms - 0.04);
    else if (command != 7 && command != 3) return NOT_SUPPORTED;
    *value = command == 3 ? 0.04 : exposure_ms;
    return OK;
}

int is_AllocImageMem(uint32_t h, int width, int height, int bits, char **memory, int *id) {
    CHECK(h);
    for (int i = 0; i < SLOTS; i++) {
        if (slots[i].memory) continue;
        int pitch = width * bits / 8 + 12;
        *memory = memset(malloc(pitch * height), 0xff, pitch * height), *id = i + 1, rig.allocated++;
        slots[i] = (typeof(slots[0])){*memory, width, height, bits, pitch};
        return OK;
    }
    return FAILED;
}

#define SLOT(id) if (id < 1 || id > SLOTS || slots[id - 1].memory != memory) return BAD_PARAMETER; \
                 typeof(&slots[0]) slot = &slots[id - 1]
int is_AddToSequence(uint32_t h, char *memory, int id) { CHECK(h); SLOT(id); slot->in_sequence = 1; return OK; }
int is_UnlockSeqBuf(uint32_t h, int id, char *memory) { CHECK(h); SLOT(id); slot->taken = 0; return OK; }

int is_InquireImageMem(uint32_t h, char *memory, int id, int *width, int *height, int *bits, int *pitch) {
    CHECK(h); SLOT(id);
    *width = slot->width, *height = slot->height, *bits = slot->bits, *pitch = slot->pitch;
    return OK;
}

int is_ClearSequence(uint32_t h) {
    if (queue_on || live) return CAPTURE_RUNNING;
    for (int i = 0; i < SLOTS; i++) slots[i].in_sequence = 0;
    return OK;
}

int is_FreeImageMem(uint32_t h, char *memory, int id) {
    SLOT(id);
    if (slot->in_sequence) return CAPTURE_RUNNING;
    free(slot->memory), slot->memory = NULL, rig.allocated--;
    return OK;
}

/* Expose into a free buffer, if there is one. A new exposure or gain acts one frame late. */
static int expose(void) {
    int i = 0;
    while (i < SLOTS && !(slots[i].in_sequence && !slots[i].taken)) i++;
    if (i == SLOTS || !queue_on || rig.silent) return 0;
    if (slots[i].width != area.width || slots[i].height != area.height) abort();
    if (slots[i].bits != (mode == RAW8 ? 8 : 16)) abort();
    uint16_t *counts = malloc(2 * rig.rows * rig.columns);
    rig.scene(latched_ms, latched_gain, counts);
    latched_ms = exposure_ms, latched_gain = gain;
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++) {
            int count = area.y + y >= rig.rows - 2 ? 0 : counts[(area.y + y) * rig.columns + area.x + x];
            count = count >> (12 - rig.sensor_bits) << (12 - rig.sensor_bits);
            char *row = slots[i].memory + y * slots[i].pitch;
            if (mode == RAW8) row[x] = count >> 4;
            else ((uint16_t *)row)[x] = mode == RAW16 || rig.high_aligned ? count << 4 : count >> 2 * (mode == RAW10);
        }
    free(counts);
    slots[i].taken = 1, queue[queued++] = i;
    return 1;
}

int is_SetExternalTrigger(uint32_t h, int wanted) {
    CHECK(h);
    if (!rig.has_trigger) return NOT_SUPPORTED;
    trigger = wanted == 0x1008;
    return OK;
}

int is_FreezeVideo(uint32_t h, int wait) { CHECK(h); if (!trigger) return BAD_PARAMETER; expose(); return OK; }
int is_CaptureVideo(uint32_t h, int wait) { CHECK(h); live = 1; return OK; }
int is_StopLiveVideo(uint32_t h, int wait) { live = 0; return OK; }

int is_ImageQueue(uint32_t h, uint32_t command, void *parameter, uint32_t size) {
    if (command == 1) { queue_on = queued = 0; return OK; }
    CHECK(h);
    if (command == 0) { queue_on = 1; return OK; }
    if (command != 2) return NOT_SUPPORTED;
    PARAMETER(Wait);
    while (live && expose()) {} /* the buffers fill ahead of the reader, and go stale */
    if (!queued) { usleep(1000 * value->timeout_ms); return TIMED_OUT; }
    int i = queue[0];
    memmove(queue, queue + 1, --queued * sizeof(int));
    if (rig.capture_errors > 0) { rig.capture_errors--, slots[i].taken = 0; usleep(1000); return CAPTURE_ERROR; }
    *value->memory = slots[i].memory, *value->id = i + 1;
    return OK;
}
