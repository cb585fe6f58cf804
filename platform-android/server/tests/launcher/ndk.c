/* A double of the Android libraries that mgpipe calls, with a few functions of its own for tests to drive a window. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RGBA_8888 = 1, RGBX_8888 = 2, RGB_565 = 4, PROP_VALUE_MAX = 92, ROW_PADDING = 5 };

int ASharedMemory_create(const char *name, size_t size) {
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && (ftruncate(fd, (off_t)size) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

size_t ASharedMemory_getSize(int fd) {
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
}

int __android_log_write(int priority, const char *tag, const char *text) {
    return fprintf(stderr, "%c/%s: %s\n", "??VDIWEF"[priority], tag, text) > 0;
}

int __system_property_get(const char *name, char *value) {
    const char *found = getenv(name);
    return snprintf(value, PROP_VALUE_MAX, "%s", found ? found : "");
}

typedef struct {
    int32_t width, height, stride, format;
    void *bits;
    uint32_t reserved[6];
} ANativeWindow_Buffer;

typedef struct {
    int references, abandoned, posts;
    int32_t width, height, format;
    uint32_t *drawn, *shown;
} ANativeWindow;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;

static size_t buffer_bytes(const ANativeWindow *window) {
    return (size_t)(window->width + ROW_PADDING) * (size_t)window->height * sizeof(uint32_t);
}

/* What a call gives: `value`, or the error of a window whose surface the app has lost. */
static int32_t unless_abandoned(ANativeWindow *window, int32_t value) {
    return __atomic_load_n(&window->abandoned, __ATOMIC_SEQ_CST) ? -ENODEV : value;
}

void ANativeWindow_acquire(ANativeWindow *window) { __atomic_add_fetch(&window->references, 1, __ATOMIC_SEQ_CST); }
void ANativeWindow_release(ANativeWindow *window) { __atomic_sub_fetch(&window->references, 1, __ATOMIC_SEQ_CST); }
int32_t ANativeWindow_getWidth(ANativeWindow *window) { return unless_abandoned(window, window->width); }
int32_t ANativeWindow_getHeight(ANativeWindow *window) { return unless_abandoned(window, window->height); }
int32_t ANativeWindow_getFormat(ANativeWindow *window) { return unless_abandoned(window, window->format); }

int32_t ANativeWindow_setBuffersGeometry(ANativeWindow *window, int32_t width, int32_t height, int32_t format) {
    window->format = format;
    return unless_abandoned(window, width == 0 && height == 0 ? 0 : -EINVAL);
}

int32_t ANativeWindow_lock(ANativeWindow *window, ANativeWindow_Buffer *buffer, void *dirty) {
    (void)dirty;
    memset(window->drawn, 0x55, buffer_bytes(window));
    *buffer = (ANativeWindow_Buffer){
        window->width, window->height, window->width + ROW_PADDING, window->format, window->drawn, {0}};
    return unless_abandoned(window, 0);
}

int32_t ANativeWindow_unlockAndPost(ANativeWindow *window) {
    pthread_mutex_lock(&mutex);
    memcpy(window->shown, window->drawn, buffer_bytes(window));
    window->posts++;
    pthread_cond_broadcast(&posted);
    pthread_mutex_unlock(&mutex);
    return unless_abandoned(window, 0);
}

/* A window in the format that a SurfaceView starts with. It is never freed, so its references can be counted. */
ANativeWindow *double_new_window(int32_t width, int32_t height) {
    ANativeWindow *window = calloc(1, sizeof *window);
    if (!window) abort();
    *window = (ANativeWindow){.references = 1, .width = width, .height = height, .format = RGB_565};
    window->drawn = calloc(1, buffer_bytes(window));
    window->shown = calloc(1, buffer_bytes(window));
    return window;
}

void double_abandon(ANativeWindow *window) { __atomic_store_n(&window->abandoned, 1, __ATOMIC_SEQ_CST); }
int double_references(ANativeWindow *window) { return __atomic_load_n(&window->references, __ATOMIC_SEQ_CST); }

/* Waits for the window's `posts`th frame, and gives the colour at (x, y) from the top left as 0xBBGGRR. */
uint32_t double_pixel(ANativeWindow *window, int posts, int x, int y) {
    pthread_mutex_lock(&mutex);
    while (window->posts < posts) pthread_cond_wait(&posted, &mutex);
    uint32_t pixel = window->shown[y * (window->width + ROW_PADDING) + x] & 0xffffff;
    pthread_mutex_unlock(&mutex);
    return pixel;
}
