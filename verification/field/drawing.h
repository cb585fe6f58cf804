/* What the programs that draw without a window share: a context, shaders, and a count of wrong answers. */
#pragma once
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static EGLDisplay dpy; static EGLConfig cfg; static EGLContext ctx; static EGLSurface surf; static int bad, ran;
enum { COMPAT, CORE, ES };
static void open_gl(int kind) { /* a 32x32 RGBA8 pbuffer with depth and stencil */
    EGLint n;
    dpy = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, 0, 0);
    eglInitialize(dpy, 0, 0), eglBindAPI(kind == ES ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    eglChooseConfig(dpy, (EGLint[]){EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_DEPTH_SIZE, 24, EGL_STENCIL_SIZE, 8, EGL_NONE}, &cfg, 1, &n);
    surf = eglCreatePbufferSurface(dpy, cfg, (EGLint[]){EGL_WIDTH, 32, EGL_HEIGHT, 32, EGL_NONE});
    ctx = eglCreateContext(dpy, cfg, 0, kind ? (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE} : 0);
    if (!eglMakeCurrent(dpy, surf, surf, ctx)) puts("no context"), exit(2);
    if (kind == CORE) { GLuint v; glGenVertexArrays(1, &v), glBindVertexArray(v); }
    setvbuf(stdout, 0, _IOLBF, 0);
}
static uint32_t px(int x, int y) { uint8_t p[4] = {0}; glReadPixels(x, y, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, p); return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
static void same(const char *what, long want, long got) { ran++, bad += want != got; printf("%s %s: expected %#lx, got %#lx\n", want == got ? "ok  " : "FAIL", what, want, got); }
static void rgba(const char *what, uint32_t want, uint32_t got) { /* 0xRRGGBBAA, each within 2; also wants no GL error */
    GLenum e = glGetError(); int ok = !e;
    for (int s = 0; s < 32; s += 8) ok &= abs((int)(want >> s & 255) - (int)(got >> s & 255)) <= 2;
    ran++, bad += !ok; printf("%s %s: expected %08x, got %08x (GL error %#x)\n", ok ? "ok  " : "FAIL", what, want, got, e);
}
static char why[300];
static GLuint program(const char *vs, const char *gs, const char *fs) { /* 0, with the log in why, if it does not build */
    const char *src[] = {vs, gs, fs}; GLenum kind[] = {GL_VERTEX_SHADER, GL_GEOMETRY_SHADER, GL_FRAGMENT_SHADER};
    GLuint p = glCreateProgram(); GLint ok = 1;
    for (int i = 0; i < 3 && ok; i++) if (src[i]) {
        GLuint s = glCreateShader(kind[i]);
        glShaderSource(s, 1, src + i, 0), glCompileShader(s), glGetShaderiv(s, GL_COMPILE_STATUS, &ok), glGetShaderInfoLog(s, sizeof why, 0, why), glAttachShader(p, s);
    }
    if (ok) glBindAttribLocation(p, 0, "pos"), glLinkProgram(p), glGetProgramiv(p, GL_LINK_STATUS, &ok), glGetProgramInfoLog(p, sizeof why, 0, why);
    for (char *c = why; *c; c++) if (*c == '\n') *c = ' ';
    if (ok) glUseProgram(p);
    return ok ? p : 0;
}
static void cover(void) { /* one triangle over the viewport, through attribute 0 */
    GLuint b; glGenBuffers(1, &b), glBindBuffer(GL_ARRAY_BUFFER, b), glBufferData(GL_ARRAY_BUFFER, 24, (float[]){-1, -1, 3, -1, -1, 3}, GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, 0), glEnableVertexAttribArray(0), glDrawArrays(GL_TRIANGLES, 0, 3);
    glDisableVertexAttribArray(0), glBindBuffer(GL_ARRAY_BUFFER, 0), glDeleteBuffers(1, &b);
}
static int done(void) { printf("%d of %d wrong\n", bad, ran); return bad != 0; }
