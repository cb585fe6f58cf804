/* The server dies under open maps of every kind. Their memory stays, and a program that never asked to hear of resets
 * goes on getting the strings, maps and objects that it does not check. */
#include "kit.h"

#define LASTING (GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT)
#define DISCARDING (GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT)

static const struct {
    GLsizeiptr size;
    GLbitfield access;
} KINDS[] = {{64, GL_MAP_READ_BIT | GL_MAP_WRITE_BIT}, {1 << 20, DISCARDING},
             {24 << 20, DISCARDING}, {1 << 20, LASTING}};
enum { COUNT = sizeof KINDS / sizeof *KINDS };

static GLuint buffers[COUNT];
static char *maps[COUNT];

static void map_all(void) {
    glGenBuffers(COUNT, buffers);
    for (int i = 0; i < COUNT; i++) {
        glBindBuffer(GL_ARRAY_BUFFER, buffers[i]);
        glBufferStorage(GL_ARRAY_BUFFER, KINDS[i].size, 0, KINDS[i].access & LASTING);
        maps[i] = glMapBufferRange(GL_ARRAY_BUFFER, 0, KINDS[i].size, KINDS[i].access);
        check(maps[i] != 0, "a map is null");
    }
}

static void write_and_draw(void) {
    for (int i = 0; i < COUNT && maps[i]; i++) {
        memset(maps[i], 0, KINDS[i].size);
        glBindBuffer(GL_ARRAY_BUFFER, buffers[i]);
        if (KINDS[i].access != LASTING) glUnmapBuffer(GL_ARRAY_BUFFER);
        glVertexPointer(2, GL_FLOAT, 0, 0), glEnableClientState(GL_VERTEX_ARRAY), glDrawArrays(GL_QUADS, 0, 4);
    }
    glDeleteBuffers(COUNT, buffers);
}

static void load_a_level(void) {
    check(glGetString(GL_RENDERER) && glGetStringi(GL_EXTENSIONS, 0), "a string is null");
    GLint linked = 0, largest = 0;
    const char *source = "uniform vec4 c; void main() { gl_FragColor = c; }";
    GLuint program = glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &source);
    glGetProgramiv(program, GL_LINK_STATUS, &linked), glGetIntegerv(GL_MAX_TEXTURE_SIZE, &largest);
    check(linked && glGetUniformLocation(program, "c") >= 0 && largest >= 1024, "a program or a limit is missing");
    check(new_target() && glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE, "no framebuffer");
    map_all(), write_and_draw();
}

int main(void) {
    setenv("MGPIPE_RECOVER", "off", 1);
    open_display();
    for (int hears_of_resets = 0; hears_of_resets < 2; hears_of_resets++) {
        topic = hears_of_resets ? "with reset notification" : "without reset notification";
        use(new_context(hears_of_resets, 0)), new_target(), map_all(), glFinish();
        kill(server_or_exit(), SIGKILL), glFinish();
        write_and_draw();
        if (!hears_of_resets) load_a_level();
        check(reports(GL_CONTEXT_LOST), "glGetError does not tell of the loss, or never stops");
        start_again(hears_of_resets);
    }
    return verdict();
}
