/* The server dies under a window, with GLX and with EGL. The program meets no X error, can still take up its old
 * context to clear up, and draws in the same window with a new one. */
#include "kit.h"
#include <GL/glx.h>
#include <X11/Xutil.h>
#include <sys/wait.h>

static Display *x11;
static Window window;
static XVisualInfo *visual;
static EGLSurface surface;

typedef struct {
    const char *name;
    void *(*create)(void *share);
    int (*bind)(void *context);
    /* Whether it succeeded, where the API tells. */
    int (*swap)(void);
    void (*destroy)(void *context);
} Api;

static void *glx_create(void *share) { return glXCreateContext(x11, visual, share, True); }
static int glx_bind(void *context) { return glXMakeCurrent(x11, context ? window : None, context); }
static int glx_swap(void) { return glXSwapBuffers(x11, window), 0; }
static void glx_destroy(void *context) { glXDestroyContext(x11, context); }
static void *egl_create(void *share) { return new_context(0, share); }
static int egl_bind(void *context) {
    return eglMakeCurrent(display, context ? surface : 0, context ? surface : 0, context);
}
static int egl_swap(void) { return eglSwapBuffers(display, surface) || eglGetError() != EGL_CONTEXT_LOST; }
static void egl_destroy(void *context) { eglDestroyContext(display, context); }

static int on_x_error(Display *from, XErrorEvent *event) {
    check(0, "there was an X error");
    return 0;
}

static void open_window(void) {
    Window root = DefaultRootWindow(x11);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(x11, root, visual->visual, AllocNone)};
    window = XCreateWindow(x11, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput, visual->visual,
                           CWColormap, &attributes);
    XMapWindow(x11, window), XSync(x11, False);
}

static int comes_to_show(unsigned long colour) {
    for (int tries = 0; tries < 2000; tries++, usleep(10000)) {
        XImage *image = XGetImage(x11, window, 1, 1, 1, 1, AllPlanes, ZPixmap);
        unsigned long shown = XGetPixel(image, 0, 0) & 0xffffff;
        XDestroyImage(image);
        if (shown == colour) return 1;
    }
    return 0;
}

/* A fork loses the context too, for the child. */
static int child_can_finish(void) {
    int status = -1, child = fork();
    if (!child) alarm(30), glViewport(0, 0, 1, 1), glFinish(), _exit(!reports(GL_CONTEXT_LOST));
    return waitpid(child, &status, 0) == child && !status;
}

static const unsigned BLUE = 0xffff0000;

#ifndef RECOVERS
#define RECOVERS 0
#endif

static void lose_and_recover(Api api) {
    topic = api.name;
    void *old = api.create(0);
    check(api.bind(old), "there is no context");
    /* A window's first swaps may wait for the server, which is about to be stopped. */
    for (int frame = 0; frame < 2; frame++) paint(RED), api.swap();
    check(comes_to_show(0xff0000), "the first frame is missing");
    int server = server_or_exit();
    stop_server(server), paint(BLUE), api.swap();
    check(child_can_finish(), "a forked child waits for its parent's frame");
    kill(server, SIGKILL);
    if (RECOVERS) {
        check(comes_to_show(0x0000ff), "the frame that the server died with is missing");
        paint(GREEN), api.swap();
        check(comes_to_show(0x00ff00) && !glGetError(), "the next frame is missing");
        api.bind(0), api.destroy(old);
        return;
    }
    for (int frame = 0; frame < 50; frame++) paint(RED), api.swap();
    check(reports(GL_CONTEXT_LOST), "glGetError does not tell of the loss");
    check(!api.create(old), "a lost context is shared");

    /* Toolkits make their context current at each frame. */
    check(api.bind(0) && api.bind(old) && glGetString(GL_VERSION), "the lost context cannot be made current");
    check(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE, "the lost context has no window");
    check(!api.swap(), "a swap does not tell of the loss");

    void *fresh = api.create(0);
    check(fresh && api.bind(fresh), "no new context can be made");
    paint(GREEN);
    check(api.bind(old) && !api.swap(), "the lost context swaps the new one's frame");
    check(api.bind(fresh) && pixel(1, 1) == GREEN, "the lost context has spoilt the new one's frame");
    api.destroy(old), api.swap();
    check(comes_to_show(0x00ff00) && !glGetError(), "the new context's frame is missing");
    api.bind(0), api.destroy(fresh);
}

int main(void) {
    setenv("MGPIPE_RECOVER", RECOVERS ? "on" : "off", 1);
    x11 = XOpenDisplay(0), XSetErrorHandler(on_x_error);
    visual = glXChooseVisual(x11, DefaultScreen(x11), (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, None});
    open_window();
    lose_and_recover((Api){"GLX", glx_create, glx_bind, glx_swap, glx_destroy});

    /* Closing the display ends GLX's server. The X server would restart if it were left with no client. */
    Display *next = XOpenDisplay(0);
    XCloseDisplay(x11), x11 = next;
    XVisualInfo wanted = {.visualid = XVisualIDFromVisual(DefaultVisual(x11, 0))};
    visual = XGetVisualInfo(x11, VisualIDMask, &wanted, &(int){0});
    open_window();
    EGLConfig config;
    display = eglGetPlatformDisplay(EGL_PLATFORM_X11_KHR, x11, 0), eglInitialize(display, 0, 0);
    EGLint attributes[] = {EGL_RED_SIZE, 8, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    eglChooseConfig(display, attributes, &config, 1, &(EGLint){0});
    surface = eglCreateWindowSurface(display, config, window, 0);
    lose_and_recover((Api){"EGL", egl_create, egl_bind, egl_swap, egl_destroy});
    return verdict();
}
