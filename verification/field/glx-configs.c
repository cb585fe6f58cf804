/* A context and a window whose configs were chosen apart; hunting for a visual. */
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <GL/glx.h>
#include <X11/Xutil.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static Display *x; static int bad, ran, xerror;
static int on_error(Display *d, XErrorEvent *e) { return xerror = e->error_code, 0; }
static void open_x(void) { setvbuf(stdout, 0, _IOLBF, 0); if (!(x = XOpenDisplay(0))) puts("no X server"), exit(2); XSetErrorHandler(on_error); }
static void same(const char *what, long want, long got) { XSync(x, 0); int ok = want == got && !xerror; ran++, bad += !ok; printf("%s %s: expected %#lx, got %#lx (X error %d)\n", ok ? "ok  " : "FAIL", what, want, got, xerror), xerror = 0; }
static Window window(XVisualInfo *v, Window parent, int map) {
    XSetWindowAttributes a = {.colormap = XCreateColormap(x, DefaultRootWindow(x), v->visual, AllocNone)};
    Window w = XCreateWindow(x, parent ? parent : DefaultRootWindow(x), 0, 0, 64, 64, 0, v->depth, InputOutput, v->visual, CWColormap | CWBorderPixel | CWBackPixel, &a);
    if (map) XMapRaised(x, w);
    return XSync(x, 0), w;
}
static void fill(int c) { glClearColor((c >> 16) / 255., (c >> 8 & 255) / 255., (c & 255) / 255., 1), glClear(GL_COLOR_BUFFER_BIT); }
static long px(int i, int j) { uint8_t p[4] = {0}; glReadPixels(i, j, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, p); return p[0] << 16 | p[1] << 8 | p[2]; }
static long now(Drawable w, int i, int j) { XImage *m = XGetImage(x, w, i, j, 1, 1, AllPlanes, ZPixmap); return m ? XGetPixel(m, 0, 0) & 0xffffff : -1; }
static long shown(Drawable w, int i, int j, long want) { for (int n = 0; n < 100 && now(w, i, j) != want; n++) usleep(10000); return now(w, i, j); }
static int done(void) { printf("%d of %d wrong\n", bad, ran); return bad != 0; }
static GLXFBConfig choose(int *a) { int n; GLXFBConfig *c = glXChooseFBConfig(x, 0, a, &n); return c && n ? c[0] : 0; }
#define CFG(...) choose((int[]){GLX_RED_SIZE, 8, GLX_DOUBLEBUFFER, 1, __VA_ARGS__, None})
static void pair(const char *what, GLXFBConfig c, XVisualInfo *v) {
    Window w = window(v, 0, 1); GLXContext k = glXCreateNewContext(x, c, GLX_RGBA_TYPE, 0, 1);
    if (!glXMakeCurrent(x, w, k)) return same(what, 0x00ff00, -1);
    glClear(GL_DEPTH_BUFFER_BIT), fill(0x00ff00), glXSwapBuffers(x, w), same(what, 0x00ff00, shown(w, 5, 5, 0x00ff00)), glXMakeCurrent(x, 0, 0), glXDestroyContext(x, k), XDestroyWindow(x, w);
}
static int get(XVisualInfo *v, int a) { int r = -1; glXGetConfig(x, v, a, &r); return r; }
int main(void) {
    open_x(); int n = 0, m = 0;
    XVisualInfo *def = XGetVisualInfo(x, VisualIDMask, &(XVisualInfo){.visualid = XVisualIDFromVisual(DefaultVisual(x, 0))}, &n);
    same("default visual: GL", 1, get(def, GLX_USE_GL)), same("default visual: double-buffered", 1, get(def, GLX_DOUBLEBUFFER)), same("default visual: depth", 24, get(def, GLX_DEPTH_SIZE));
    pair("default visual, context with alpha", CFG(GLX_ALPHA_SIZE, 8, GLX_DEPTH_SIZE, 24), def);
    pair("default visual, context with no depth", CFG(GLX_DEPTH_SIZE, 0), def);
    pair("default visual, 16-bit depth", CFG(GLX_DEPTH_SIZE, 16), def);
    pair("window without alpha, context with", CFG(GLX_ALPHA_SIZE, 8, GLX_DEPTH_SIZE, 24), glXGetVisualFromFBConfig(x, CFG(GLX_DEPTH_SIZE, 0)));
    XVisualInfo *all = XGetVisualInfo(x, VisualDepthMask, &(XVisualInfo){.depth = 32}, &n); int argb = 0;
    for (int i = 0; i < n; i++) argb |= get(all + i, GLX_USE_GL) == 1 && get(all + i, GLX_DOUBLEBUFFER) == 1;
    same("some 32-bit visual has GL", 1, argb);
    XVisualInfo any; XMatchVisualInfo(x, 0, 24, TrueColor, &any), pair("XMatchVisualInfo(24)", CFG(GLX_DEPTH_SIZE, 24), &any);
#define VIS(what, ...) same("glXChooseVisual " what, 1, !!glXChooseVisual(x, 0, (int[]){GLX_RGBA, __VA_ARGS__, None}))
    VIS("single-buffered", GLX_DEPTH_SIZE, 1), VIS("depth 32", GLX_DOUBLEBUFFER, GLX_DEPTH_SIZE, 32), VIS("accum", GLX_DOUBLEBUFFER, GLX_ACCUM_RED_SIZE, 16, GLX_ACCUM_ALPHA_SIZE, 16);
    VIS("buffer size 32", GLX_DOUBLEBUFFER, GLX_BUFFER_SIZE, 32), VIS("stencil 1, 565", GLX_DOUBLEBUFFER, GLX_RED_SIZE, 5, GLX_GREEN_SIZE, 6, GLX_STENCIL_SIZE, 1);
    VIS("caveat none", GLX_DOUBLEBUFFER, GLX_VISUAL_CAVEAT_EXT, GLX_NONE_EXT), VIS("DirectColor (for gamma ramps)", GLX_DOUBLEBUFFER, GLX_X_VISUAL_TYPE, GLX_DIRECT_COLOR);
    VIS("sRGB don't care", GLX_DOUBLEBUFFER, GLX_FRAMEBUFFER_SRGB_CAPABLE_ARB, GLX_DONT_CARE);
    same("glXChooseFBConfig: 10 bits, pbuffer", 1, !!choose((int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_RED_SIZE, 10, None}));
    same("glXChooseFBConfig: swap method don't care", 1, !!CFG(GLX_SWAP_METHOD_OML, GLX_DONT_CARE));
    same("glXChooseFBConfig: bind to texture", 1, !!choose((int[]){GLX_DRAWABLE_TYPE, GLX_PIXMAP_BIT, GLX_BIND_TO_TEXTURE_RGB_EXT, 1, None}));
    GLXFBConfig c = CFG(GLX_DEPTH_SIZE, 24); Window w = window(glXGetVisualFromFBConfig(x, c), 0, 1); GLXContext k = glXCreateNewContext(x, c, GLX_RGBA_TYPE, 0, 1);
    GLXPbuffer p = glXCreatePbuffer(x, choose((int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_RED_SIZE, 8, GLX_DOUBLEBUFFER, 0, GLX_DEPTH_SIZE, 24, None}), (int[]){GLX_PBUFFER_WIDTH, 8, GLX_PBUFFER_HEIGHT, 8, None});
    same("a window's context on a single-buffered pbuffer", 1, glXMakeCurrent(x, p, k));
    same("then on the window", 1, glXMakeCurrent(x, w, k)), glDrawBuffer(GL_BACK), fill(0xff), glXSwapBuffers(x, w), same("and it shows", 0xff, shown(w, 1, 1, 0xff));
    GLXContext share = glXCreateNewContext(x, CFG(GLX_ALPHA_SIZE, 8), GLX_RGBA_TYPE, k, 1); same("sharing across configs", 1, !!share);
    same("glXQueryContext gives the config", 0, glXQueryContext(x, k, GLX_FBCONFIG_ID, &m)), same("which can be chosen by id", 1, choose((int[]){GLX_FBCONFIG_ID, m, None}) == c);
    unsigned id = 0; glXQueryDrawable(x, w, GLX_WIDTH, &id), same("glXQueryDrawable of a plain window", 64, id);
    return done();
}
