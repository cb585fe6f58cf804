/* The device and the program write alternate words of one persistent map. Neither may undo the other's. */
#include "kit.h"

enum { WORDS = 64 };

int main(void) {
    const GLbitfield lasting = GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    open_display(), use(new_context(0, 0)), new_target();
    GLuint buffer;
    bind_green_source(), glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer), glBufferStorage(GL_ARRAY_BUFFER, 4 * WORDS, (unsigned[WORDS]){0}, lasting);
    unsigned *words = glMapBufferRange(GL_ARRAY_BUFFER, 0, 4 * WORDS, lasting);

    for (int i = 1; i < WORDS; i += 2) glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_ARRAY_BUFFER, 0, 4 * i, 4);
    for (int i = 0; i < WORDS; i += 2) words[i] = RED;
    glVertexPointer(2, GL_SHORT, 0, 0), glEnableClientState(GL_VERTEX_ARRAY), glDrawArrays(GL_POINTS, 0, WORDS);
    /* An EGL fence shows the device's writes as GL's own does. */
    eglClientWaitSync(display, eglCreateSync(display, EGL_SYNC_FENCE, 0), 0, EGL_FOREVER);
    int right = 0;
    for (int i = 0; i < WORDS; i++) right += words[i] == (i % 2 ? GREEN : RED);
    topic = "after a fence", check(right == WORDS && !glGetError(), "a write was lost");
    return verdict();
}
