/* The server dies while threads wait for it in every way there is. Each wakes and learns of the loss, and so does one
 * that takes up its context only afterwards. */
#include "kit.h"

#ifndef RECOVERS
#define RECOVERS 0
#endif

enum { BYTES = 2 << 20 };
static char bytes[64 << 20];
static int hears_of_resets;

static void new_buffer(GLsizeiptr size) {
    GLuint buffer;
    glGenBuffers(1, &buffer), glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, size, bytes, GL_STATIC_DRAW);
}

static GLuint new_query(void) {
    GLuint query;
    new_target(), glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query), glClear(GL_COLOR_BUFFER_BIT), glEndQuery(GL_SAMPLES_PASSED);
    return query;
}

static void finish(void) { glFinish(); }
static void read_pixel(void) { new_target(), pixel(0, 0); }
static void read_buffer(void) { new_buffer(BYTES), glGetBufferSubData(GL_ARRAY_BUFFER, 0, 4, &(int){0}); }
static void map_buffer(void) {
    new_buffer(BYTES);
    check(glMapBuffer(GL_ARRAY_BUFFER, GL_READ_WRITE) || hears_of_resets, "a map is null");
}
static void await_fence(void) {
    GLenum status = glClientWaitSync(glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0), 0, GL_TIMEOUT_IGNORED);
    check(status == GL_CONDITION_SATISFIED || status == GL_ALREADY_SIGNALED, "a fence never signals");
}
static void await_egl_fence(void) {
    EGLint status = eglClientWaitSync(display, eglCreateSync(display, EGL_SYNC_FENCE, 0), 0, EGL_FOREVER);
    check(status == EGL_CONDITION_SATISFIED, "an EGL fence never signals");
}
static void await_query(void) { glGetQueryObjectuiv(new_query(), GL_QUERY_RESULT, &(GLuint){0}); }
static void poll_query(void) {
    for (GLuint query = new_query(), available = 0; !available; usleep(20000))
        glGetQueryObjectuiv(query, GL_QUERY_RESULT_AVAILABLE, &available);
}
static void poll_fence(void) {
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    for (GLint status = 0; status != GL_SIGNALED; usleep(20000)) glGetSynciv(fence, GL_SYNC_STATUS, 1, 0, &status);
}
static void fill_the_ring(void) { new_buffer(sizeof bytes); }
static void come_late(void) {
    check(glGetString(GL_VERSION) != 0, "a string is null");
    check(!glGetGraphicsResetStatus() == !hears_of_resets, "the reset status is wrong");
    await_egl_fence();
}

/* The last holds the connection while it waits. */
static void (*const WAITS[])(void) = {finish,          read_pixel,  read_buffer, map_buffer, await_fence,
                                      await_egl_fence, await_query, poll_query,  poll_fence, fill_the_ring};
enum { COUNT = sizeof WAITS / sizeof *WAITS };

int main(void) {
    setenv("MGPIPE_RECOVER", RECOVERS ? "on" : "off", 1);
    open_display();
    for (hears_of_resets = 0; hears_of_resets < 2; hears_of_resets++) {
        topic = hears_of_resets ? "with reset notification" : "without reset notification";
        int is_lost = hears_of_resets || !RECOVERS;
        EGLContext first = new_context(hears_of_resets, 0);
        use(first);
        int server = server_or_exit();
        Worker workers[COUNT + 1];
        for (int i = 0; i <= COUNT; i++)
            workers[i] = (Worker){new_context(hears_of_resets, first), i < COUNT ? WAITS[i] : come_late};

        stop_server(server);
        for (int i = 0; i < COUNT; i++) run_until_stalled(&workers[i]), check(!workers[i].done, "a call did not wait");
        kill(server, SIGKILL);
        for (int i = 0; i <= COUNT; i++) {
            if (i == COUNT) run_until_stalled(&workers[i]);
            pthread_join(workers[i].thread, 0);
            check(workers[i].error == (is_lost ? GL_CONTEXT_LOST : GL_NO_ERROR), "a thread's glGetError is wrong");
            eglDestroyContext(display, workers[i].context);
        }
        EGLContext later = new_context(hears_of_resets, first);
        check(is_lost ? !later && eglGetError() == EGL_CONTEXT_LOST : later != 0, "sharing does not follow the loss");
        start_again(hears_of_resets);
    }
    return verdict();
}
