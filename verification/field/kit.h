/* What the programs on loss and on threads share: contexts, checks, and threads that can be caught in a wait. */
#pragma once
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <pthread.h>
#include <stdatomic.h>

#include "server.h"

enum { SIDE = 32 };
static const unsigned RED = 0xff0000ff, GREEN = 0xff00ff00;

static EGLDisplay display;
static const char *topic = "a check";
static atomic_int failed;

static void check(int right, const char *what) {
    if (!right) printf("FAIL %s: %s\n", topic, what), fflush(stdout), failed++;
}

static int verdict(void) {
    printf("%d wrong\n", failed);
    return failed != 0;
}

static void open_display(void) {
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, 0, 0);
    if (!eglInitialize(display, 0, 0)) puts("no display"), exit(2);
}

static EGLContext new_context(int hears_of_resets, EGLContext share) {
    EGLint strategy = hears_of_resets ? EGL_LOSE_CONTEXT_ON_RESET : EGL_NO_RESET_NOTIFICATION;
    EGLint attributes[] = {EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, strategy, EGL_NONE};
    return eglBindAPI(EGL_OPENGL_API), eglCreateContext(display, 0, share, attributes);
}

static int use(EGLContext context) {
    return eglBindAPI(EGL_OPENGL_API) && eglMakeCurrent(display, 0, 0, context);
}

/* The server of the current context. On a driver that has none, there is nothing to test. */
static int server_or_exit(void) {
    int server = find_server();
    if (!server) puts("no server to lose"), exit(strstr((const char *)glGetString(GL_RENDERER), "spawn") != 0);
    return server;
}

/* Binds a new framebuffer, and gives the texture that it draws to. */
static GLuint new_target(void) {
    GLuint texture, framebuffer;
    glGenTextures(1, &texture), glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0);
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glViewport(0, 0, SIDE, SIDE);
    return texture;
}

/* Binds a buffer for copies that starts with a green word. It is large and static, so that only the device has it. */
static void bind_green_source(void) {
    static unsigned words[1 << 19];
    GLuint source;
    words[0] = GREEN, glGenBuffers(1, &source), glBindBuffer(GL_COPY_READ_BUFFER, source);
    glBufferData(GL_COPY_READ_BUFFER, sizeof words, words, GL_STATIC_DRAW);
}

static void paint(unsigned colour) {
    glColor4ubv((const GLubyte *)&colour), glRectf(-1, -1, 1, 1);
}

static unsigned pixel(int x, int y) {
    unsigned colour = 0;
    glReadPixels(x, y, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &colour);
    return colour;
}

/* Whether the context's errors come to an end, and include this one. */
static int reports(GLenum wanted) {
    int found = 0, left = 16;
    for (GLenum error; left && (error = glGetError()); left--) found |= error == wanted;
    return found && left;
}

/* Leaves a lost context for a new one, as the specification tells a program to. */
static void start_again(int hears_of_resets) {
    EGLContext lost = eglGetCurrentContext();
    check(use(0) && eglDestroyContext(display, lost), "the lost context cannot be destroyed");
    check(use(new_context(hears_of_resets, 0)), "no new context can be made");
    new_target(), paint(GREEN);
    check(pixel(1, 1) == GREEN && !glGetError() && !glGetGraphicsResetStatus(), "the new context does not draw");
}

/* A thread that runs `body` on its context. */
typedef struct {
    EGLContext context;
    void (*body)(void);
    pthread_t thread;
    atomic_int id, done;
    GLenum error;
} Worker;

static void *work(void *argument) {
    Worker *worker = argument;
    worker->id = gettid();
    check(use(worker->context), "a thread cannot have its context");
    worker->body();
    worker->error = glGetError();
    worker->done = 1;
    use(0);
    return 0;
}

/* Starts a worker, and returns once it has finished or stays asleep. */
static void run_until_stalled(Worker *worker) {
    pthread_create(&worker->thread, 0, work, worker);
    for (int naps = 0; !worker->done && naps < 10; usleep(1000))
        naps = worker->id && thread_state(getpid(), worker->id) == 'S' ? naps + 1 : 0;
}
