/* Frames shaped like other kinds of program, in a compatibility context. The rows are those of frames.c.
 *
 *   cc -O2 shapes.c -o shapes -lEGL -lOpenGL && ./shapes [--seconds S] [SCENE]
 */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "harness.h"

enum { QUAD_BYTES = 8 * sizeof(float), BLOCK = 256, WIDTH = 1280, HEIGHT = 720, FRAME_BYTES = WIDTH * HEIGHT * 4 };

/* Each scene makes its own of these. */
static GLuint array, buffers[3], program, texture;

static void *map(GLenum binding, GLintptr offset, GLsizeiptr size, GLbitfield access) {
    void *mapped = glMapBufferRange(binding, offset, size, access);
    if (!mapped) fail("a buffer did not map");
    return mapped;
}

static void delete_buffers(void) { glDeleteBuffers(3, buffers), memset(buffers, 0, sizeof buffers); }

static void cover_target(void) {
    GLuint corners;
    array = quad_array(&corners, SIDE);
}

static void draw_range(int first) { glDrawArrays(GL_TRIANGLE_STRIP, first, 4); }

static void begin_fixed(void) {
    glBindVertexArray(0), glBindBuffer(GL_ARRAY_BUFFER, 0);
    glMatrixMode(GL_PROJECTION), glLoadIdentity(), glOrtho(0, SIDE, 0, SIDE, -1, 1);
    glMatrixMode(GL_MODELVIEW);
}

static void emit_quad(int i, float x, float y) {
    glBegin(GL_QUADS);
    glColor3ub(i, i * 7, i * 13);
    glVertex2f(x, y), glVertex2f(x + 3, y), glVertex2f(x + 3, y + 3), glVertex2f(x, y + 3);
    glEnd();
}

/* An old game or a plot: glBegin and glVertex, with a change of state now and then. */
static void immediate(int frame) {
    glUseProgram(0);
    for (int i = 0; i < CHUNKS; i++) {
        if (i % 16 == 0) (i % 32 ? glEnable : glDisable)(GL_BLEND);
        emit_quad(i, column(i, frame), row(i));
    }
    glDisable(GL_BLEND);
}

static GLuint first_list;

static void begin_lists(void) {
    begin_fixed();
    first_list = glGenLists(CHUNKS);
    for (int i = 0; i < CHUNKS; i++) glNewList(first_list + i, GL_COMPILE), emit_quad(i, 0, 0), glEndList();
}

/* A CAD program: a matrix and a small display list for each part. */
static void lists(int frame) {
    glUseProgram(0);
    for (int i = 0; i < CHUNKS; i++) {
        glPushMatrix(), glTranslatef(column(i, frame), row(i), 0);
        glCallList(first_list + i);
        glPopMatrix();
    }
}

static void begin_arrays(void) { begin_fixed(), glEnableClientState(GL_VERTEX_ARRAY), glEnableClientState(GL_COLOR_ARRAY); }
static void end_arrays(void) { glDisableClientState(GL_VERTEX_ARRAY), glDisableClientState(GL_COLOR_ARRAY); }

/* Many small draws from the program's own memory, every other one with indices there too. */
static void arrays(int frame) {
    glUseProgram(0);
    for (int i = 0; i < CHUNKS; i++) {
        float corners[8];
        uint32_t colour = 0xff000000u | i * 0x0d0701u, colours[] = {colour, colour, colour, colour};
        write_quad(corners, column(i, frame), row(i), 3);
        glVertexPointer(2, GL_FLOAT, 0, corners), glColorPointer(4, GL_UNSIGNED_BYTE, 0, colours);
        if (i & 1) glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_SHORT, (uint16_t[]){0, 1, 2, 2, 1, 3});
        else draw_range(0);
    }
}

static void begin_ranges(void) {
    static float places[CHUNKS][BLOCK / sizeof(float)];
    static uint16_t indices[CHUNKS][BLOCK / sizeof(uint16_t)];
    for (int i = 0; i < CHUNKS; i++) {
        places[i][0] = column(i, 0), places[i][1] = row(i);
        memcpy(indices[i], (uint16_t[]){0, 1, 2, 2, 1, 3}, 12);
    }
    program = linked(start_program("layout(std140) uniform Object { vec2 place; };", "colour = texel;"));
    array = quad_array(&buffers[0], 3);
    buffers[1] = new_buffer(GL_UNIFORM_BUFFER, sizeof places, places, GL_STATIC_DRAW);
    buffers[2] = new_buffer(GL_ELEMENT_ARRAY_BUFFER, sizeof indices, indices, GL_STATIC_DRAW);
}

/* A modern engine: each draw has a range of one large uniform buffer, and of one large index buffer. */
static void ranges(int frame) {
    glUseProgram(program), glBindVertexArray(array);
    for (size_t i = 0; i < CHUNKS - 64; i++) {
        glBindBufferRange(GL_UNIFORM_BUFFER, 0, buffers[1], (i + frame % 64) * BLOCK, 16);
        glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_SHORT, (void *)(i * BLOCK));
    }
}

enum { APPENDS = 500, APPEND_QUADS = 1 << 14 };
static int appended;

static void begin_appending(void) {
    buffers[0] = new_buffer(GL_ARRAY_BUFFER, APPEND_QUADS * QUAD_BYTES, NULL, GL_STREAM_DRAW);
    array = corner_array(), appended = 0;
}

/* The next free quad of a buffer that is orphaned when it is full. */
static int next_quad(void) {
    if (appended == APPEND_QUADS) glBufferData(GL_ARRAY_BUFFER, APPEND_QUADS * QUAD_BYTES, NULL, GL_STREAM_DRAW), appended = 0;
    return appended++;
}

/* An emulator: each draw appends its vertices through an unsynchronised map. */
static void maps(int frame) {
    GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_RANGE_BIT | GL_MAP_UNSYNCHRONIZED_BIT;
    for (int i = 0; i < APPENDS; i++) {
        int quad = next_quad();
        write_quad(map(GL_ARRAY_BUFFER, quad * QUAD_BYTES, QUAD_BYTES, access), column(i, frame), row(i), 3);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        draw_range(4 * quad);
    }
}

/* A sprite batcher: the same, through glBufferSubData. */
static void appends(int frame) {
    for (int i = 0; i < APPENDS; i++) {
        int quad = next_quad();
        float corners[8];
        write_quad(corners, column(i, frame), row(i), 3);
        glBufferSubData(GL_ARRAY_BUFFER, quad * QUAD_BYTES, QUAD_BYTES, corners);
        draw_range(4 * quad);
    }
}

enum { RING_QUADS = 1 << 15 };
static float *ring_corners;
static GLsync fences[3];

static void *map_for_good(GLuint *buffer, GLsizeiptr size) {
    GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    glGenBuffers(1, buffer), glBindBuffer(GL_ARRAY_BUFFER, *buffer);
    glBufferStorage(GL_ARRAY_BUFFER, size, NULL, access);
    return map(GL_ARRAY_BUFFER, 0, size, access);
}

static void begin_ring(void) { ring_corners = map_for_good(&buffers[0], 3 * RING_QUADS * QUAD_BYTES), array = corner_array(); }

/* A persistent map in three parts, each with its fence. */
static void ring(int frame) {
    int part = frame % 3;
    if (fences[part]) glClientWaitSync(fences[part], GL_SYNC_FLUSH_COMMANDS_BIT, 10000000000u), glDeleteSync(fences[part]);
    for (int i = 0; i < CHUNKS; i++) {
        int quad = part * RING_QUADS + i;
        write_quad(ring_corners + 8 * quad, column(i, frame), row(i), 3);
        if (i % 8 == 0) glBindTexture(GL_TEXTURE_2D, textures[i / 8 % TEXTURES]);
        draw_range(4 * quad);
    }
    fences[part] = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
}

enum { PASSES = 64 };
static GLuint pass_textures[PASSES], pass_targets[PASSES];

static void begin_passes(void) {
    for (int i = 0; i < PASSES; i++) pass_targets[i] = framebuffer_of(pass_textures[i] = flat_texture(32, 0));
    glBindFramebuffer(GL_FRAMEBUFFER, target), cover_target();
}

/* A compositor's effects: small render passes, each of which reads the one before. */
static void passes(int frame) {
    for (int i = 0; i < PASSES; i++) {
        glBindFramebuffer(GL_FRAMEBUFFER, pass_targets[i]), glClear(GL_COLOR_BUFFER_BIT);
        glBindVertexArray(array), glUniform2f(place[0], 0, 0), draw_quad();
        glBindTexture(GL_TEXTURE_2D, textures[i % TEXTURES]);
        glBindVertexArray(chunk_arrays[2]), glUniform2f(place[0], (i + frame) % 8 * 4, i / 8 * 4), draw_quad();
        glBindTexture(GL_TEXTURE_2D, pass_textures[i]);
    }
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glBindVertexArray(array), glUniform2f(place[0], 0, 0), draw_quad();
}

static void make_frame_objects(GLenum binding, GLenum usage) {
    for (int i = 0; i < 3; i++) buffers[i] = new_buffer(binding, FRAME_BYTES, NULL, usage);
    glBindBuffer(binding, 0);
    texture = flat_texture(1, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, WIDTH, HEIGHT, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    cover_target();
}

static void begin_video(void) { make_frame_objects(GL_PIXEL_UNPACK_BUFFER, GL_STREAM_DRAW); }

/* A video player: each frame is decoded into an unpack buffer. */
static void video(int frame) {
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffers[frame % 3]);
    char *rows = map(GL_PIXEL_UNPACK_BUFFER, 0, FRAME_BYTES, GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT);
    for (int y = 0; y < HEIGHT; y++) memset(rows + y * WIDTH * 4, y + frame, WIDTH * 4);
    glUnmapBuffer(GL_PIXEL_UNPACK_BUFFER);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, 0);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    draw_quad();
}

static GLuint recorded;

static void begin_recorder(void) { make_frame_objects(GL_PIXEL_PACK_BUFFER, GL_STREAM_READ), recorded = framebuffer_of(texture); }

/* A recorder: each frame is read into a ring of pack buffers, and mapped two frames later. */
static void recorder(int frame) {
    glBindFramebuffer(GL_FRAMEBUFFER, recorded);
    glClearBufferfv(GL_COLOR, 0, (float[]){frame & 1, frame >> 1 & 1, frame >> 2 & 1, 1});
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffers[frame % 3]);
    glReadPixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, 0);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    if (frame >= 2) {
        glBindBuffer(GL_PIXEL_PACK_BUFFER, buffers[(frame - 2) % 3]);
        const uint32_t *pixels = map(GL_PIXEL_PACK_BUFFER, 0, FRAME_BYTES, GL_MAP_READ_BIT);
        uint32_t colour = pixels[0];
        for (int y = 0; y < HEIGHT; y++)
            if (pixels[y * WIDTH + y] != colour) fail("a recorded frame is torn");
        glUnmapBuffer(GL_PIXEL_PACK_BUFFER);
        glUniform4f(tint[0], colour & 1, colour >> 8 & 1, colour >> 16 & 1, 1);
    }
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    draw_quad();
}

enum { QUERIES = 100 };
static GLuint query_names[QUERIES];

static void begin_queries(void) {
    glGenQueries(QUERIES, query_names);
    buffers[0] = new_buffer(GL_QUERY_BUFFER, QUERIES * sizeof(GLuint), NULL, GL_DYNAMIC_COPY);
}

/* Occlusion culling: a query decides each draw, and its result goes to a buffer. Every third object is off the target. */
static void queries(int frame) {
    for (int i = 0; i < QUERIES; i++) {
        glBindVertexArray(chunk_arrays[0]), glUniform2f(place[0], i % 3 ? column(i, frame) : -8, row(i));
        glBeginQuery(GL_ANY_SAMPLES_PASSED, query_names[i]), draw_quad(), glEndQuery(GL_ANY_SAMPLES_PASSED);
    }
    for (int i = 0; i < QUERIES; i++) {
        glBindVertexArray(chunk_arrays[2]), glUniform2f(place[0], column(i, frame), 64 + row(i));
        glBeginConditionalRender(query_names[i], GL_QUERY_WAIT), draw_quad(), glEndConditionalRender();
    }
    for (size_t i = 0; i < QUERIES; i++) glGetQueryObjectuiv(query_names[i], GL_QUERY_RESULT, (GLuint *)(i * sizeof(GLuint)));
}

enum { COMMANDS = 1024, COMMAND_BYTES = 16, BATCH = 32 };

static void begin_indirect(void) {
    static float corners[COMMANDS][8];
    for (int i = 0; i < COMMANDS; i++) write_quad(corners[i], column(i, 0), row(i), 3);
    /* No draw uses this map. */
    map_for_good(&buffers[0], 1 << 20);
    buffers[1] = new_buffer(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW), array = corner_array();
    buffers[2] = new_buffer(GL_DRAW_INDIRECT_BUFFER, COMMANDS * COMMAND_BYTES, NULL, GL_DYNAMIC_COPY);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[2]);
    program = glCreateProgram();
    attach(program, GL_COMPUTE_SHADER,
           "#extension GL_ARB_compute_shader : require\n#extension GL_ARB_shader_storage_buffer_object : require\n"
           "layout(local_size_x = 64) in; layout(std430) buffer Commands { uvec4 commands[]; }; uniform uint frame;"
           "void main() { uint i = gl_GlobalInvocationID.x; commands[i] = uvec4(4u, min((i + frame) % 3u, 1u), 4u * i, 0u); }");
    glLinkProgram(program), linked(program);
}

/* Culling on the GPU: a compute shader writes the commands of indirect draws. */
static void indirect(int frame) {
    glUseProgram(program), glUniform1ui(glGetUniformLocation(program, "frame"), frame);
    glDispatchCompute(COMMANDS / 64, 1, 1), glMemoryBarrier(GL_COMMAND_BARRIER_BIT);
    glUseProgram(programs[0]);
    for (size_t i = 0; i < COMMANDS; i += BATCH) {
        glBindTexture(GL_TEXTURE_2D, textures[i / BATCH % TEXTURES]);
        glMultiDrawArraysIndirect(GL_TRIANGLE_STRIP, (void *)(i * COMMAND_BYTES), BATCH, 0);
    }
}

static void check(void) {
    if (glGetError()) fail("GL error");
}

/* A careful program: glGetError after each call. */
static void errors(int frame) {
    for (int i = 0; i < CHUNKS; i++) {
        glBindVertexArray(chunk_arrays[i]), check();
        glUniform2f(place[0], column(i, frame), row(i)), check();
        draw_quad(), check();
    }
}

static pthread_t loader;
static atomic_int is_loading;

static void on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *user) {
    (void)source, (void)id, (void)severity, (void)length, (void)user;
    if (type == GL_DEBUG_TYPE_ERROR) fail(text);
}

static void *load_textures(void *context) {
    eglBindAPI(EGL_OPENGL_API), make_current(context);
    while (is_loading) {
        GLuint loaded = flat_texture(64, 0);
        glFinish(), glDeleteTextures(1, &loaded);
        usleep(5000);
    }
    make_current(EGL_NO_CONTEXT), eglDestroyContext(display, context);
    return NULL;
}

static void begin_engine(void) {
    glDebugMessageCallback(on_message, NULL), glEnable(GL_DEBUG_OUTPUT);
    is_loading = 1;
    if (pthread_create(&loader, NULL, load_textures, create_context(eglGetCurrentContext()))) fail("no loader thread");
}

static void end_engine(void) {
    is_loading = 0;
    pthread_join(loader, NULL);
    glDisable(GL_DEBUG_OUTPUT), glDebugMessageCallback(NULL, NULL);
}

enum { COMPILING = 4 };
static GLuint compiled[COMPILING];

/* Shaders that arrive during play. Each is new to every cache, and is first used four frames after it was linked. */
static void compiling(int frame) {
    char colour[256];
    GLuint *slot = &compiled[frame % COMPILING];
    chunks(frame);
    if (*slot) {
        glUseProgram(linked(*slot)), glUniform2f(glGetUniformLocation(*slot, "place"), column(0, frame), 200);
        draw_quad(), glDeleteProgram(*slot);
    }
    snprintf(colour, sizeof colour, "colour = tint.x > %.0f.0 ? sin(texel * tint) : texel.gbra;", now() * 1e6);
    *slot = start_program("uniform vec2 place;", colour);
}

/* Draws with no change of state between them. */
static void repeats(int frame) {
    glBindVertexArray(chunk_arrays[0]), glUniform2f(place[0], column(0, frame), 0);
    for (int i = 0; i < 4 * CHUNKS; i++) draw_quad();
}

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        {"immediate", immediate, begin_fixed, NULL},
        {"lists", lists, begin_lists, NULL},
        {"arrays", arrays, begin_arrays, end_arrays},
        {"ranges", ranges, begin_ranges, delete_buffers},
        {"maps", maps, begin_appending, delete_buffers},
        {"appends", appends, begin_appending, delete_buffers},
        {"ring", ring, begin_ring, delete_buffers},
        {"passes", passes, begin_passes, NULL},
        {"video", video, begin_video, delete_buffers},
        {"recorder", recorder, begin_recorder, delete_buffers},
        {"queries", queries, begin_queries, delete_buffers},
        {"indirect", indirect, begin_indirect, delete_buffers},
        {"errors", errors, NULL, NULL},
        {"engine", chunks, begin_engine, end_engine},
        {"compiling", compiling, NULL, NULL},
        {"repeats", repeats, NULL, NULL},
    };
    api = COMPATIBILITY;
    run_scenes(argc, argv, scenes, sizeof scenes / sizeof *scenes);
}
