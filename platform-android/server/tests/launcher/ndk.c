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
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RGBA_8888 = 1, RGBX_8888 = 2, RGB_565 = 4, BLOB = 0x21, PROP_VALUE_MAX = 92, ROW_PADDING = 5 };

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

typedef struct {
    uint32_t width, height, layers, format;
    uint64_t usage;
    uint32_t stride, rfu0;
    uint64_t rfu1;
} AHardwareBuffer_Desc;

typedef struct {
    AHardwareBuffer_Desc description;
    int fd;
    void *bytes;
} AHardwareBuffer;

static int hardware_buffers;

static int new_buffer(const AHardwareBuffer_Desc *description, int fd, AHardwareBuffer **out) {
    if (fd < 0) return -EBADF;
    if (!(*out = calloc(1, sizeof **out))) abort();
    **out = (AHardwareBuffer){*description, fd, NULL};
    __atomic_add_fetch(&hardware_buffers, 1, __ATOMIC_SEQ_CST);
    return 0;
}

int AHardwareBuffer_allocate(const AHardwareBuffer_Desc *description, AHardwareBuffer **out) {
    int is_blob = description->format == BLOB && description->height == 1 && description->layers == 1;
    if (!is_blob || description->rfu0 || description->rfu1) return -EINVAL;
    return new_buffer(description, ASharedMemory_create("hardware buffer", description->width), out);
}

void AHardwareBuffer_release(AHardwareBuffer *buffer) {
    if (buffer->bytes) abort();
    close(buffer->fd);
    free(buffer);
    __atomic_sub_fetch(&hardware_buffers, 1, __ATOMIC_SEQ_CST);
}

void AHardwareBuffer_describe(const AHardwareBuffer *buffer, AHardwareBuffer_Desc *out) { *out = buffer->description; }

int AHardwareBuffer_lock(AHardwareBuffer *buffer, uint64_t usage, int32_t fence, const void *rectangle, void **out) {
    if (usage & ~buffer->description.usage || fence != -1 || rectangle) return -EINVAL;
    void *bytes = mmap(NULL, buffer->description.width, PROT_READ | PROT_WRITE, MAP_SHARED, buffer->fd, 0);
    if (bytes == MAP_FAILED) return -errno;
    *out = buffer->bytes = bytes;
    return 0;
}

int AHardwareBuffer_unlock(AHardwareBuffer *buffer, int32_t *fence) {
    if (fence) *fence = -1;
    int result = munmap(buffer->bytes, buffer->description.width);
    buffer->bytes = NULL;
    return result;
}

/* A message of one description and one descriptor. */
typedef struct {
    struct msghdr header;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} Envelope;

static struct cmsghdr *address(Envelope *envelope, AHardwareBuffer_Desc *description) {
    *envelope = (Envelope){.data = {description, sizeof *description}};
    envelope->header = (struct msghdr){.msg_iov = &envelope->data, .msg_iovlen = 1,
                                       .msg_control = envelope->control, .msg_controllen = sizeof envelope->control};
    return CMSG_FIRSTHDR(&envelope->header);
}

int AHardwareBuffer_sendHandleToUnixSocket(AHardwareBuffer *buffer, int socket) {
    Envelope envelope;
    struct cmsghdr *rights = address(&envelope, &buffer->description);
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &buffer->fd, sizeof(int));
    return sendmsg(socket, &envelope.header, 0) < 0 ? -errno : 0;
}

int AHardwareBuffer_recvHandleFromUnixSocket(int socket, AHardwareBuffer **out) {
    Envelope envelope;
    AHardwareBuffer_Desc description = {0};
    const struct cmsghdr *rights = address(&envelope, &description);
    int fd = -1;
    if (recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC) > 0 && envelope.header.msg_controllen)
        memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return new_buffer(&description, fd, out);
}

/* How many hardware buffers this process holds. */
int double_hardware_buffers(void) { return __atomic_load_n(&hardware_buffers, __ATOMIC_SEQ_CST); }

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
