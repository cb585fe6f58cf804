/* Does what an Android launcher does: loads the library by path, links to none of it, and hands it windows. */

#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#include <EGL/egl.h>
#include <GLES3/gl3.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int mgpipe_set_rotation(int degrees);
void *double_new_window(int32_t width, int32_t height);
int32_t ANativeWindow_setBuffersGeometry(void *window, int32_t width, int32_t height, int32_t format);
void double_abandon(void *window);
int double_references(void *window);
int double_hardware_buffers(void);
void glBufferStorage(GLenum target, GLsizeiptr size, const void *data, GLbitfield flags);
uint32_t double_pixel(void *window, int posts, int x, int y);

enum { WIDTH = 48, HEIGHT = 32, RGB_565 = 4 };
enum { HANG_SECONDS = 120, SCALED_RESOLVE_FASTEST = 0x90BA, PERSISTENT_COHERENT = 0xC0 };

/* The frame's quarters as 0xBBGGRR, clockwise from the top left. */
static const uint32_t QUARTERS[4] = {0x0000ff, 0x00ff00, 0xff0000, 0x00ffff};

static void *library, *ndk;
static EGLDisplay display;
static EGLConfig config;

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #condition), exit(1)))
#define GL(name) ((__typeof__(name) *)symbol(library, #name))
#define NDK(name) ((__typeof__(name) *)symbol(ndk, #name))

static void *symbol(void *from, const char *name) {
    void *address = dlsym(from, name);
    if (!address) printf("%s is missing\n", name), exit(1);
    return address;
}

typedef struct {
    void *native;
    EGLSurface surface;
    EGLint width, height;
} Window;

/* A size of 0 leaves the buffers as large as the window. */
static Window open_window_with_buffers(EGLContext context, int width, int height) {
    Window window = {.native = NDK(double_new_window)(WIDTH, HEIGHT)};
    CHECK(NDK(ANativeWindow_setBuffersGeometry)(window.native, width, height, RGB_565) == 0);
    window.surface = GL(eglCreateWindowSurface)(display, config, (EGLNativeWindowType)window.native, NULL);
    CHECK(GL(eglMakeCurrent)(display, window.surface, window.surface, context));
    CHECK(GL(eglQuerySurface)(display, window.surface, EGL_WIDTH, &window.width));
    CHECK(GL(eglQuerySurface)(display, window.surface, EGL_HEIGHT, &window.height));
    GL(glViewport)(0, 0, window.width, window.height);
    return window;
}

static Window open_window(EGLContext context) { return open_window_with_buffers(context, 0, 0); }

static void close_window(Window window) {
    CHECK(GL(eglMakeCurrent)(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT));
    CHECK(GL(eglDestroySurface)(display, window.surface));
    CHECK(NDK(double_references)(window.native) == 1);
}

static void swap_and_expect_quarters(Window window, int turns) {
    CHECK(GL(glGetError)() == GL_NO_ERROR);
    CHECK(GL(eglSwapBuffers)(display, window.surface));
    const int corners[4][2] = {{0, 0}, {WIDTH - 1, 0}, {WIDTH - 1, HEIGHT - 1}, {0, HEIGHT - 1}};
    for (int corner = 0; corner < 4; corner++) {
        uint32_t shown = NDK(double_pixel)(window.native, 1, corners[corner][0], corners[corner][1]);
        CHECK(shown == QUARTERS[(corner + 4 - turns) % 4]);
    }
}

/* Leaves a program and a texture bound that draw the quarters. */
static void prepare_quarters(void) {
    const char *sources[2] = {
        "#version 300 es\nout vec2 at;\n"
        "void main() { at = vec2(gl_VertexID & 1, gl_VertexID >> 1); gl_Position = vec4(2.0 * at - 1.0, 0, 1); }",
        "#version 300 es\nin mediump vec2 at; out lowp vec4 color; uniform sampler2D image;\n"
        "void main() { color = texture(image, at); }"};
    GLuint program = GL(glCreateProgram)();
    for (int stage = 0; stage < 2; stage++) {
        GLuint shader = GL(glCreateShader)(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        GL(glShaderSource)(shader, 1, &sources[stage], NULL);
        GL(glCompileShader)(shader);
        GL(glAttachShader)(program, shader);
    }
    GL(glLinkProgram)(program);
    GL(glUseProgram)(program);
    const uint32_t texels[4] = {QUARTERS[3], QUARTERS[2], QUARTERS[0], QUARTERS[1]};
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

/* Gives the texture its texels anew, written through a map that is never flushed. */
static void upload_quarters_through_a_persistent_map(void) {
    const uint32_t texels[4] = {QUARTERS[3], QUARTERS[2], QUARTERS[0], QUARTERS[1]};
    const GLbitfield access = GL_MAP_WRITE_BIT | PERSISTENT_COHERENT;
    const int before = NDK(double_hardware_buffers)();
    GLuint buffer;
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, (uint32_t[4]){0});
    GL(glGenBuffers)(1, &buffer);
    GL(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, buffer);
    GL(glBufferStorage)(GL_PIXEL_UNPACK_BUFFER, sizeof texels, NULL, access);
    /* The device imports it, or else it is the buffer's mirror. */
    CHECK(NDK(double_hardware_buffers)() == before + 1);
    memcpy(GL(glMapBufferRange)(GL_PIXEL_UNPACK_BUFFER, 0, sizeof texels, access), texels, sizeof texels);
    GL(glTexSubImage2D)(GL_TEXTURE_2D, 0, 0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
}

/* The user switches apps while a frame is being drawn, and comes back to a new window. */
static void lose_and_regain_the_window(void) {
    EGLContext context = GL(eglCreateContext)(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    Window window = open_window(context);
    puts((const char *)GL(glGetString)(GL_RENDERER));
    prepare_quarters();
    GL(glDrawArrays)(GL_TRIANGLE_STRIP, 0, 4);
    swap_and_expect_quarters(window, 0);
    /* The frame came through one. */
    CHECK(NDK(double_hardware_buffers)() == 1);
    upload_quarters_through_a_persistent_map();

    NDK(double_abandon)(window.native);
    CHECK(!GL(eglSwapBuffers)(display, window.surface) && GL(eglGetError)() == EGL_BAD_NATIVE_WINDOW);
    close_window(window);

    window = open_window(context);
    GL(glDrawArrays)(GL_TRIANGLE_STRIP, 0, 4);
    swap_and_expect_quarters(window, 0);
    close_window(window);
}

/* Launchers save power by drawing fewer pixels, which the compositor scales up. */
static void draw_at_a_lower_resolution(void) {
    EGLContext context = GL(eglCreateContext)(display, config, NULL, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    Window window = open_window_with_buffers(context, WIDTH / 2, HEIGHT / 4);
    CHECK(window.width == WIDTH / 2 && window.height == HEIGHT / 4);
    prepare_quarters();
    GL(glDrawArrays)(GL_TRIANGLE_STRIP, 0, 4);
    swap_and_expect_quarters(window, 0);

    GL(glFinish)();
    CHECK(NDK(ANativeWindow_setBuffersGeometry)(window.native, 0, 0, RGB_565) == 0);
    CHECK(GL(eglSwapBuffers)(display, window.surface));
    CHECK(GL(eglQuerySurface)(display, window.surface, EGL_WIDTH, &window.width) && window.width == WIDTH);
    close_window(window);
}

/* Fills a small multisampled framebuffer with the quarters, and leaves it bound for reading. */
static void prepare_multisampled_quarters(int side) {
    GLuint renderbuffer, framebuffer;
    GL(glGenRenderbuffers)(1, &renderbuffer);
    GL(glBindRenderbuffer)(GL_RENDERBUFFER, renderbuffer);
    GL(glRenderbufferStorageMultisample)(GL_RENDERBUFFER, 4, GL_RGBA8, side, side);
    GL(glGenFramebuffers)(1, &framebuffer);
    GL(glBindFramebuffer)(GL_FRAMEBUFFER, framebuffer);
    GL(glFramebufferRenderbuffer)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    GL(glEnable)(GL_SCISSOR_TEST);
    for (int quarter = 0; quarter < 4; quarter++) {
        uint32_t color = QUARTERS[quarter];
        GL(glScissor)(quarter == 1 || quarter == 2 ? side / 2 : 0, quarter < 2 ? side / 2 : 0, side / 2, side / 2);
        GL(glClearColor)(color & 1, color >> 8 & 1, color >> 16 & 1, 1);
        GL(glClear)(GL_COLOR_BUFFER_BIT);
    }
    GL(glDisable)(GL_SCISSOR_TEST);
    GL(glBindFramebuffer)(GL_DRAW_FRAMEBUFFER, 0);
}

static void blit_to_a_window_in_each_rotation(void) {
    const int side = 8;
    CHECK(GL(eglBindAPI)(EGL_OPENGL_API));
    EGLContext context = GL(eglCreateContext)(display, config, NULL, NULL);
    CHECK(GL(eglMakeCurrent)(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
    prepare_multisampled_quarters(side);
    CHECK(!GL(mgpipe_set_rotation)(45));
    for (int turns = 0; turns < 4; turns++) {
        CHECK(GL(mgpipe_set_rotation)(90 * turns));
        Window window = open_window(context);
        CHECK(window.width == (turns % 2 ? HEIGHT : WIDTH));
        GL(glBlitFramebuffer)(0, 0, side, side, 0, 0, window.width, window.height, GL_COLOR_BUFFER_BIT,
                              SCALED_RESOLVE_FASTEST);
        swap_and_expect_quarters(window, turns);
        close_window(window);
    }
}

int main(int count, char **arguments) {
    alarm(HANG_SECONDS);
    CHECK(count == 2);
    CHECK((ndk = dlopen("libandroid.so", RTLD_NOW)) && (library = dlopen(arguments[1], RTLD_NOW)));
    display = GL(eglGetDisplay)(EGL_DEFAULT_DISPLAY);
    CHECK(GL(eglInitialize)(display, NULL, NULL));
    EGLint found = 0;
    CHECK(GL(eglChooseConfig)(display, (EGLint[]){EGL_RED_SIZE, 8, EGL_NONE}, &config, 1, &found) && found == 1);
    lose_and_regain_the_window();
    draw_at_a_lower_resolution();
    blit_to_a_window_in_each_rotation();
    CHECK(GL(eglTerminate)(display));
    return 0;
}
