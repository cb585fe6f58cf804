/* A double of the Android libraries that mgpipe calls, with a few functions of its own for tests to drive a window. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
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

enum { WINDOW_MAGIC = 0x5f776e64, DEFAULT_WIDTH = 6, DEFAULT_HEIGHT = 7, SET_BUFFERS_FORMAT = 9 };

/* It begins as in system/window.h. */
typedef struct ANativeWindow {
    int magic, version;
    void *reserved_and_counting[6];
    uint32_t flags_intervals_and_density[5];
    intptr_t vendors[4];
    void *earlier_hooks[4];
    int (*query)(const struct ANativeWindow *window, int what, int *value);
    int (*perform)(struct ANativeWindow *window, int operation, ...);

    int references, abandoned, posts;
    /* The size on the screen, and the one that the app has chosen for the buffers, or 0. */
    int32_t width, height, user_width, user_height, format;
    uint32_t *drawn, *shown;
} ANativeWindow;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;

static int32_t buffer_width(const ANativeWindow *window) { return window->user_width ? window->user_width : window->width; }
static int32_t buffer_height(const ANativeWindow *window) { return window->user_height ? window->user_height : window->height; }

/* Buffers are never larger than the window here. */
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
    if (!width != !height || width > window->width || height > window->height) return -EINVAL;
    window->user_width = width, window->user_height = height, window->format = format;
    return unless_abandoned(window, 0);
}

/* Android learns the size on the screen only once something has drawn in the window. */
static int query(const ANativeWindow *window, int what, int *value) {
    if (what != DEFAULT_WIDTH && what != DEFAULT_HEIGHT) return -EINVAL;
    int is_known = window->user_width || __atomic_load_n(&window->posts, __ATOMIC_SEQ_CST);
    *value = !is_known ? 0 : what == DEFAULT_WIDTH ? buffer_width(window) : buffer_height(window);
    return 0;
}

static int perform(ANativeWindow *window, int operation, ...) {
    if (operation != SET_BUFFERS_FORMAT) return -ENOENT;
    va_list arguments;
    va_start(arguments, operation);
    window->format = va_arg(arguments, int);
    va_end(arguments);
    return 0;
}

int32_t ANativeWindow_lock(ANativeWindow *window, ANativeWindow_Buffer *buffer, void *dirty) {
    (void)dirty;
    memset(window->drawn, 0x55, buffer_bytes(window));
    *buffer = (ANativeWindow_Buffer){
        buffer_width(window), buffer_height(window), window->width + ROW_PADDING, window->format, window->drawn, {0}};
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
    *window = (ANativeWindow){.magic = WINDOW_MAGIC, .query = query, .perform = perform,
                              .references = 1, .width = width, .height = height, .format = RGB_565};
    window->drawn = calloc(1, buffer_bytes(window));
    window->shown = calloc(1, buffer_bytes(window));
    return window;
}

void double_abandon(ANativeWindow *window) { __atomic_store_n(&window->abandoned, 1, __ATOMIC_SEQ_CST); }
int double_references(ANativeWindow *window) { return __atomic_load_n(&window->references, __ATOMIC_SEQ_CST); }

/* Waits for the window's `posts`th frame, and gives the colour at (x, y) on the screen as 0xBBGGRR. */
uint32_t double_pixel(ANativeWindow *window, int posts, int x, int y) {
    pthread_mutex_lock(&mutex);
    while (window->posts < posts) pthread_cond_wait(&posted, &mutex);
    x = x * buffer_width(window) / window->width, y = y * buffer_height(window) / window->height;
    uint32_t pixel = window->shown[y * (window->width + ROW_PADDING) + x] & 0xffffff;
    pthread_mutex_unlock(&mutex);
    return pixel;
}
