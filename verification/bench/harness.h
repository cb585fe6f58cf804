/* What the benchmark's programs share: a context, a few objects, the timing of a scene and the hash of its picture.
 * A program includes the header of its API first.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIDE = 256, CHUNKS = 1500, TEXTURES = 8, CHECKED = 8 };
enum api { ES, CORE, COMPATIBILITY };

struct scene {
    const char *name;
    void (*frame)(int);
    void (*begin)(void);
    void (*end)(void);
};

static enum api api;
static EGLDisplay display;
static GLuint target, programs[2], textures[TEXTURES], quad_indices, chunk_arrays[CHUNKS];
static GLint place[2], tint[2];

static void fail(const char *what) {
    fprintf(stderr, "frames: %s\n", what);
    exit(1);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static EGLContext create_context(EGLContext shared) {
    eglBindAPI(api == ES ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                       api == ES ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT, EGL_NONE};
    EGLint profile = api == CORE ? EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT : EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT;
    EGLint desktop[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3,
                        EGL_CONTEXT_OPENGL_PROFILE_MASK, profile, EGL_NONE};
    EGLint es[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    if (!eglChooseConfig(display, wanted, &config, 1, &count) || !count) fail("no EGL config");
    EGLContext context = eglCreateContext(display, config, shared, api == ES ? es : desktop);
    if (!context) fail("no context");
    return context;
}

static void make_current(EGLContext context) {
    if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) fail("the context is not current");
}

static void attach(GLuint program, GLenum stage, const char *body) {
    const char *text[] = {api == ES ? "#version 300 es\nprecision highp float;\n" : "#version 330 core\n", body};
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 2, text, NULL), glCompileShader(shader), glAttachShader(program, shader);
    glDeleteShader(shader);
}

static GLuint linked(GLuint program) {
    GLint status = 0;
    glGetProgramiv(program, GL_LINK_STATUS, &status);
    if (!status) fail("a program did not link");
    return program;
}

/* Starts to link a program. `origin` declares the vector `place`, and `colour` computes that from `texel`. */
static GLuint start_program(const char *origin, const char *colour) {
    char vertex[1024], fragment[4096];
    snprintf(vertex, sizeof vertex, "layout(location = 0) in vec2 corner; %s"
             "void main() { gl_Position = vec4((corner + place) / 128.0 - 1.0, 0.0, 1.0); }", origin);
    snprintf(fragment, sizeof fragment, "uniform sampler2D image; uniform vec4 tint; out vec4 colour; void main() {"
             "vec4 texel = texelFetch(image, ivec2(gl_FragCoord.xy) %% textureSize(image, 0), 0); %s }", colour);
    GLuint program = glCreateProgram();
    attach(program, GL_VERTEX_SHADER, vertex), attach(program, GL_FRAGMENT_SHADER, fragment);
    glLinkProgram(program);
    return program;
}

static GLuint flat_texture(int side, uint32_t colour) {
    static uint32_t texels[SIDE * SIDE];
    for (int i = 0; i < side * side; i++) texels[i] = colour;
    GLuint texture;
    glGenTextures(1, &texture), glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return texture;
}

static void write_quad(float *out, float x, float y, float side) {
    memcpy(out, (float[]){x, y, x + side, y, x, y + side, x + side, y + side}, 8 * sizeof(float));
}

static GLuint new_buffer(GLenum binding, GLsizeiptr size, const void *bytes, GLenum usage) {
    GLuint buffer;
    glGenBuffers(1, &buffer), glBindBuffer(binding, buffer), glBufferData(binding, size, bytes, usage);
    return buffer;
}

/* A vertex array that takes its corners from the bound buffer. */
static GLuint corner_array(void) {
    GLuint array;
    glGenVertexArrays(1, &array), glBindVertexArray(array);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, quad_indices);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, 0), glEnableVertexAttribArray(0);
    return array;
}

static GLuint quad_array(GLuint *buffer, float side) {
    float corners[8];
    write_quad(corners, 0, 0, side);
    *buffer = new_buffer(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW);
    return corner_array();
}

static GLuint framebuffer_of(GLuint texture) {
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    return framebuffer;
}

static void set_up(void) {
    GLuint buffer;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    if (!eglInitialize(display, NULL, NULL)) fail("no surfaceless EGL display");
    make_current(create_context(EGL_NO_CONTEXT));
    target = framebuffer_of(flat_texture(SIDE, 0));
    glViewport(0, 0, SIDE, SIDE);
    programs[0] = linked(start_program("uniform vec2 place;", "colour = texel * tint;"));
    programs[1] = linked(start_program("uniform vec2 place;", "colour = texel.bgra * tint;"));
    for (int i = 0; i < 2; i++)
        place[i] = glGetUniformLocation(programs[i], "place"), tint[i] = glGetUniformLocation(programs[i], "tint");
    for (int i = 0; i < TEXTURES; i++) textures[i] = flat_texture(16, 0xff204080u + 0x1b0d07u * i);
    glGenBuffers(1, &quad_indices);
    for (int i = 0; i < CHUNKS; i++) chunk_arrays[i] = quad_array(&buffer, 1 + i % 3);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, 12, (uint16_t[]){0, 1, 2, 2, 1, 3}, GL_STATIC_DRAW);
}

static void draw_quad(void) { glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_SHORT, 0); }
static float column(int i, int frame) { return (i + frame) % 64 * 4; }
static float row(int i) { return i / 64 * 4; }

/* Terrain: a vertex array and a uniform a draw. */
static void chunks(int frame) {
    for (int i = 0; i < CHUNKS; i++) {
        glBindVertexArray(chunk_arrays[i]);
        glUniform2f(place[0], column(i, frame), row(i));
        draw_quad();
    }
}

static uint32_t image_hash(void) {
    static uint32_t pixels[SIDE * SIDE];
    uint32_t hash = 2166136261u;
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    for (int i = 0; i < SIDE * SIDE; i++) hash = (hash ^ pixels[i]) * 16777619u, hash ^= hash >> 15;
    return hash;
}

static int by_value(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static void measure(const char *name, void (*scene)(int), double seconds) {
    static double submits[1 << 18], periods[1 << 18];
    GLsync in_flight[2] = {0};
    uint32_t image = 0;
    int timed = 0;
    double start = 0, previous = 0;
    for (int frame = 0; frame <= CHECKED + 1 || (now() - start < seconds && timed < 1 << 18); frame++) {
        GLsync *fence = &in_flight[frame & 1];
        if (*fence) glClientWaitSync(*fence, GL_SYNC_FLUSH_COMMANDS_BIT, 10000000000u), glDeleteSync(*fence);
        double begun = now();
        glClear(GL_COLOR_BUFFER_BIT);
        glUseProgram(programs[0]), glUniform2f(place[0], 0, 0), glUniform4f(tint[0], 1, 1, 1, 1);
        glBindTexture(GL_TEXTURE_2D, textures[0]);
        scene(frame);
        *fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        glFlush();
        double ended = now();
        if (frame > CHECKED) submits[timed] = ended - begun, periods[timed++] = ended - previous;
        previous = ended;
        if (frame == CHECKED) image = image_hash(), previous = start = now();
    }
    glFinish();
    double fps = timed / (now() - start);
    glDeleteSync(in_flight[0]), glDeleteSync(in_flight[1]);
    if (glGetError()) fail("GL error");
    qsort(submits, timed, sizeof *submits, by_value);
    qsort(periods, timed, sizeof *periods, by_value);
    printf("%-10s %10.1f %10.1f %10.1f   %08x\n", name, fps, submits[timed / 2] * 1e6, periods[timed * 99 / 100] * 1e6, image);
    fflush(stdout);
}

static void run_scenes(int argc, char **argv, const struct scene *scenes, size_t count) {
    const char *only = NULL;
    double seconds = 1;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--gl")) api = api == ES ? CORE : api;
        else if (!strcmp(argv[i], "--seconds") && i + 1 < argc) seconds = atof(argv[++i]);
        else only = argv[i];
    }
    /* Left alone, glibc sometimes returns each freed megabyte to the kernel, and `stream` swings tenfold. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20), mallopt(M_TRIM_THRESHOLD, 512 << 20);
    set_up();
    printf("# %s\n# scene           fps  submit_us     p99_us   image\n", glGetString(GL_RENDERER));
    int was_run = 0;
    for (const struct scene *scene = scenes; scene < scenes + count; scene++) {
        if (only && strcmp(only, scene->name)) continue;
        if (scene->begin) scene->begin();
        measure(scene->name, scene->frame, seconds);
        if (scene->end) scene->end();
        was_run = 1;
    }
    if (!was_run) fail("no scene has that name");
}
