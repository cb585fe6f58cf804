/* OpenGL through Wine's WGL: both profiles, sharing, threads, pbuffers, fonts, and each kind of window. */
#include "harness.h"

#include <GL/gl.h>
#include <GL/glext.h>
#include <GL/wglext.h>

#define LOAD(type, name) type name = (type)(void *)wglGetProcAddress(#name); NEED(name)

static HDC drawable_of(HWND window) {
    PIXELFORMATDESCRIPTOR wanted = {
        .nSize = sizeof wanted, .nVersion = 1, .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER,
        .cColorBits = 32, .cAlphaBits = 8, .cDepthBits = 24, .cStencilBits = 8,
    };
    HDC drawable = GetDC(window);
    NEED(SetPixelFormat(drawable, ChoosePixelFormat(drawable, &wanted), &wanted));
    return drawable;
}

static unsigned pixel(int x, int y) {
    unsigned colour = 0;
    glReadPixels(x, y, 1, 1, GL_BGRA, GL_UNSIGNED_BYTE, &colour);
    return colour;
}

static void clear(unsigned colour) {
    glClearColor((colour >> 16) / 255.f, (colour >> 8 & 255) / 255.f, (colour & 255) / 255.f, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
}

static void fixed_function(HWND window, HDC drawable) {
    clear(BLUE);
    glColor3f(1, 0, 0), glRectf(-1, 0, 1, 1);
    expect("immediate mode", pixel(8, SIDE - 8), RED);
    NEED(SwapBuffers(drawable));
    expect_on_screen("the top of a swap", window, 8, 8, RED);
    expect_on_screen("the bottom of a swap", window, 8, SIDE - 8, BLUE);

    glDrawBuffer(GL_FRONT), clear(GREEN), glFlush(), glDrawBuffer(GL_BACK);
    expect_on_screen("the front buffer", window, 8, 8, GREEN);

    NEED(wglUseFontBitmaps(drawable, 'H', 1, 100));
    clear(0), glColor3f(1, 1, 1), glRasterPos2f(0, 0), glCallList(100);
    unsigned image[16 * 16], lit = 0;
    glReadPixels(SIDE / 2, SIDE / 2, 16, 16, GL_BGRA, GL_UNSIGNED_BYTE, image);
    for (int i = 0; i < 16 * 16; i++) lit += is_near(image[i], WHITE);
    check("a letter of a font", lit > 10 && lit < 128, lit, 40);
}

static void windows(HWND window, HDC drawable, HGLRC context) {
    resize(window, 3 * SIDE);
    SwapBuffers(drawable), clear(RED), SwapBuffers(drawable);
    expect_on_screen("a resized window", window, 3 * SIDE - 8, 3 * SIDE - 8, RED);

    HWND child = open_window(window, SIDE, SIDE);
    HDC inner = drawable_of(child);
    NEED(wglMakeCurrent(inner, context));
    settle(), clear(GREEN), SwapBuffers(inner);
    /* Under Xvfb, Wine 8 puts no driver's child window on the screen. */
    glReadBuffer(GL_FRONT), expect("a child window", pixel(8, 8), GREEN), glReadBuffer(GL_BACK);
    NEED(wglMakeCurrent(drawable, context) && DestroyWindow(child));
}

static void pbuffer(HDC drawable, HGLRC context) {
    LOAD(PFNWGLCHOOSEPIXELFORMATARBPROC, wglChoosePixelFormatARB);
    LOAD(PFNWGLCREATEPBUFFERARBPROC, wglCreatePbufferARB);
    LOAD(PFNWGLGETPBUFFERDCARBPROC, wglGetPbufferDCARB);
    int format;
    UINT count = 0;
    const int wanted[] = {WGL_DRAW_TO_PBUFFER_ARB, 1, WGL_SAMPLES_ARB, 4, WGL_RED_BITS_ARB, 8, 0};
    NEED(wglChoosePixelFormatARB(drawable, wanted, NULL, 1, &format, &count) && count);
    HDC hidden = wglGetPbufferDCARB(wglCreatePbufferARB(drawable, format, SIDE, SIDE, (int[]){0}));
    NEED(hidden && wglMakeCurrent(hidden, wglCreateContext(hidden)));
    clear(0x336699);
    expect("a multisampled pbuffer", pixel(8, 8), 0x336699);
    NEED(wglMakeCurrent(drawable, context));
}

struct loader { HDC drawable; HGLRC context; GLuint texture; };

static DWORD WINAPI load_texture(void *argument) {
    struct loader *loader = argument;
    NEED(wglMakeCurrent(loader->drawable, loader->context));
    LOAD(PFNGLCOMPRESSEDTEXIMAGE2DPROC, glCompressedTexImage2D);
    glGenTextures(1, &loader->texture), glBindTexture(GL_TEXTURE_2D, loader->texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGB_S3TC_DXT1_EXT, 4, 4, 0, sizeof GREEN_BLOCK, GREEN_BLOCK);
    glFinish();
    return !wglMakeCurrent(NULL, NULL);
}

static void core_profile(HWND window, HDC drawable) {
    LOAD(PFNWGLCREATECONTEXTATTRIBSARBPROC, wglCreateContextAttribsARB);
    const int version[] = {WGL_CONTEXT_MAJOR_VERSION_ARB, 3, WGL_CONTEXT_MINOR_VERSION_ARB, 3, 0};
    HGLRC context = wglCreateContextAttribsARB(drawable, NULL, version);
    NEED(wglMakeCurrent(drawable, context));
    struct loader loader = {drawable, wglCreateContextAttribsARB(drawable, context, version), 0};
    WaitForSingleObject(CreateThread(NULL, 0, load_texture, &loader, 0, NULL), INFINITE);

    LOAD(PFNGLCREATEPROGRAMPROC, glCreateProgram); LOAD(PFNGLCREATESHADERPROC, glCreateShader);
    LOAD(PFNGLSHADERSOURCEPROC, glShaderSource); LOAD(PFNGLCOMPILESHADERPROC, glCompileShader);
    LOAD(PFNGLATTACHSHADERPROC, glAttachShader); LOAD(PFNGLLINKPROGRAMPROC, glLinkProgram);
    LOAD(PFNGLUSEPROGRAMPROC, glUseProgram); LOAD(PFNGLGENVERTEXARRAYSPROC, glGenVertexArrays);
    LOAD(PFNGLBINDVERTEXARRAYPROC, glBindVertexArray); LOAD(PFNWGLSWAPINTERVALEXTPROC, wglSwapIntervalEXT);
    const char *sources[] = {
        "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }",
        "#version 330\nuniform sampler2D image; out vec4 colour; void main() { colour = texture(image, vec2(.5)); }",
    };
    GLuint program = glCreateProgram(), array;
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[i], NULL), glCompileShader(shader), glAttachShader(program, shader);
    }
    glLinkProgram(program), glUseProgram(program);
    glGenVertexArrays(1, &array), glBindVertexArray(array), glBindTexture(GL_TEXTURE_2D, loader.texture);
    clear(BLUE), glDrawArrays(GL_TRIANGLES, 0, 3);
    expect("a core context, with another thread's texture", pixel(8, 8), GREEN);
    NEED(wglSwapIntervalEXT(0) && SwapBuffers(drawable));
    expect_on_screen("a swap with no interval", window, 8, 8, GREEN);
    expect_count("the core context's errors", glGetError(), GL_NO_ERROR);
}

int main(void) {
    HWND window = open_window(NULL, 100, 100);
    HDC drawable = drawable_of(window);
    HGLRC context = wglCreateContext(drawable);
    NEED(wglMakeCurrent(drawable, context));
    printf("%s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));
    fixed_function(window, drawable);
    pbuffer(drawable, context);
    windows(window, drawable, context);
    expect_count("the first context's errors", glGetError(), GL_NO_ERROR);
    core_profile(window, drawable);
    return finish();
}
