/* One thread waits inside a call while another changes or deletes what that call uses. The outcome must be as if one
 * call had come first. The server is stopped meanwhile, so that every race happens on every run. */
#include "kit.h"

enum { WORDS = 1 << 19, BYTES = 4 * WORDS, OLD = 7, NEW = 9, MARK = 1000 };
static const GLbitfield LASTING = GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;

static unsigned words[WORDS], seen[WORDS], *maps[2];
static GLuint buffer, texture, query, list, result;
static GLsync fence;
static Worker waiter, meddler;

static unsigned word_at(int index) {
    unsigned word = 0;
    glBindBuffer(GL_COPY_READ_BUFFER, buffer), glGetBufferSubData(GL_COPY_READ_BUFFER, 4 * index, 4, &word);
    return word;
}

static int all_are(const unsigned *values, int count, unsigned wanted) {
    while (count && values[count - 1] == wanted) count--;
    return !count;
}

/* What the waiter starts with. The buffer is large and static, so that the driver keeps no copy of it. */
static void with_buffer(void) {
    glGenBuffers(1, &buffer), glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, BYTES, words, GL_STATIC_DRAW);
}
static void with_lasting_map(void) {
    glGenBuffers(1, &buffer), glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    glBufferStorage(GL_PIXEL_PACK_BUFFER, BYTES, words, LASTING | GL_DYNAMIC_STORAGE_BIT);
    maps[0] = glMapBufferRange(GL_PIXEL_PACK_BUFFER, 0, BYTES, LASTING);
    bind_green_source();
}
static void with_list(void) {
    glBeginQuery(GL_SAMPLES_PASSED, query), glEndQuery(GL_SAMPLES_PASSED);
    glNewList(list = glGenLists(1), GL_COMPILE);
    /* The server would hold a draw to the condition, with no wait. */
    glClearColor(0, 1, 0, 1);
    glBeginConditionalRender(query, GL_QUERY_WAIT), glClear(GL_COLOR_BUFFER_BIT), glEndConditionalRender();
    glEndList();
}
static void with_nothing(void) {}

/* Calls that wait. */
static void get_all(void) { glGetBufferSubData(GL_ARRAY_BUFFER, 0, BYTES, seen); }
static void get_end(void) { glGetBufferSubData(GL_ARRAY_BUFFER, BYTES - 64, 64, seen); }
static void map(void) { maps[0] = glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, GL_MAP_READ_BIT); }
static void draw_quads(void) {
    static const float corners[2 * (OLD + 1)];
    glBindBuffer(GL_ARRAY_BUFFER, 0), glVertexPointer(2, GL_FLOAT, 0, corners), glEnableClientState(GL_VERTEX_ARRAY);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffer), glDrawElements(GL_QUADS, 4, GL_UNSIGNED_INT, 0);
}
static void copy_and_finish(void) {
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_PIXEL_PACK_BUFFER, 0, 0, 4), glFinish();
}
static void get_texture(void) { glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, seen); }
static void read_twice(void) { pixel(0, 0), pixel(1, 0); }
static void read_to_buffer(void) {
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer), glReadPixels(0, 0, SIDE, SIDE, GL_LUMINANCE, GL_FLOAT, 0);
}
static void count_samples(void) { glBeginQuery(GL_SAMPLES_PASSED, query), paint(RED), glEndQuery(GL_SAMPLES_PASSED); }
/* The second query cuts the device's count in two, which the front end must add. */
static void query_to_buffer(void) {
    GLuint inner;
    glGenQueries(1, &inner), glBeginQuery(GL_PRIMITIVES_GENERATED, query), paint(RED);
    glBeginQuery(GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, inner), paint(RED);
    glEndQuery(GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN), glEndQuery(GL_PRIMITIVES_GENERATED);
    glBindBuffer(GL_QUERY_BUFFER, buffer), glGetQueryObjectuiv(query, GL_QUERY_RESULT, (GLuint *)(4 * MARK));
}
static void read_in_a_query(void) {
    glBeginQuery(GL_SAMPLES_PASSED, query), paint(RED), pixel(0, 0), paint(RED), glEndQuery(GL_SAMPLES_PASSED);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, &result);
}
static void await_fence(void) {
    fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    result = glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
}
static void call_list(void) { count_samples(), glCallList(list); }

/* What the other thread does meanwhile. */
static void write_word(void) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer), glBufferSubData(GL_ARRAY_BUFFER, 4 * MARK, 4, &(unsigned){NEW});
}
static void write_through_map(void) { maps[0][MARK] = NEW; }
static void shrink(void) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer), glBufferData(GL_ARRAY_BUFFER, 4, &(unsigned){NEW}, GL_DYNAMIC_DRAW);
}
static void delete_buffer(void) { glDeleteBuffers(1, &buffer); }
static void map_too(void) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer), maps[1] = glMapBufferRange(GL_ARRAY_BUFFER, 0, BYTES, GL_MAP_READ_BIT);
}
static void redefine_texture(void) {
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, 1, 1, 0, GL_RED, GL_UNSIGNED_BYTE, words);
}
static void delete_texture(void) { glDeleteTextures(1, &texture); }
static void write_texel(void) {
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 2, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &GREEN);
}
static void draw_elsewhere(void) { new_target(), paint(GREEN), glFlush(); }
static void replace_fence(void) { glDeleteSync(fence), glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0); }
static void delete_list(void) { glDeleteLists(list, 1); }
static void destroy_context(void) { eglDestroyContext(display, waiter.context), waiter.context = 0; }

/* What must hold afterwards, as the waiter's context sees it. */
static int has_word(void) { return !waiter.error && word_at(MARK) == NEW && word_at(MARK + 1) == OLD; }
static int has_word_unless_mapped(void) {
    return maps[0] && glUnmapBuffer(GL_ARRAY_BUFFER) && word_at(MARK) == (meddler.error ? OLD : NEW);
}
static int is_shrunk(void) { return waiter.error != GL_OUT_OF_MEMORY && word_at(0) == NEW; }
static int read_or_refused(void) { return is_shrunk() && all_are(seen, 16, waiter.error ? 0 : OLD); }
static int read_everything(void) { return !waiter.error && all_are(seen, WORDS, OLD); }
static int has_no_error(void) { return !waiter.error && !meddler.error; }
static int is_mapped_once(void) { return !maps[0] != !maps[1] && all_are(maps[!maps[0]], WORDS, OLD); }
static int has_both_writes(void) { return glFinish(), maps[0][0] == GREEN && maps[0][MARK] == NEW && has_word(); }
static int read_texture(void) { return has_no_error() && all_are(seen, SIDE * SIDE, RED) && !seen[SIDE * SIDE]; }
static int sees_texel(void) { return glBindTexture(GL_TEXTURE_2D, texture), pixel(2, 0) == GREEN; }
static int counted_its_own(void) { return result == 2 * SIDE * SIDE; }
static int was_signalled(void) { return has_no_error() && result == GL_CONDITION_SATISFIED; }
static int ran_the_list(void) { return has_no_error() && pixel(1, 1) == GREEN; }

#define RACE(prepare, wait, meddle, holds) {#wait " against " #meddle, prepare, wait, meddle, holds}
static const struct {
    const char *name;
    void (*prepare)(void), (*wait)(void), (*meddle)(void);
    int (*holds)(void);
} RACES[] = {
    RACE(with_buffer, get_all, write_word, has_word),
    RACE(with_buffer, get_all, shrink, read_or_refused),
    RACE(with_buffer, get_all, delete_buffer, read_everything),
    RACE(with_buffer, get_end, shrink, read_or_refused),
    RACE(with_buffer, map, write_word, has_word_unless_mapped),
    RACE(with_buffer, map, shrink, is_shrunk),
    RACE(with_buffer, map, delete_buffer, has_no_error),
    RACE(with_buffer, map, map_too, is_mapped_once),
    RACE(with_buffer, draw_quads, write_word, has_word),
    RACE(with_buffer, draw_quads, shrink, is_shrunk),
    RACE(with_buffer, read_to_buffer, shrink, is_shrunk),
    RACE(with_buffer, query_to_buffer, shrink, is_shrunk),
    RACE(with_lasting_map, copy_and_finish, write_word, has_both_writes),
    RACE(with_lasting_map, copy_and_finish, write_through_map, has_both_writes),
    RACE(with_lasting_map, copy_and_finish, delete_buffer, has_no_error),
    RACE(with_nothing, get_texture, redefine_texture, read_texture),
    RACE(with_nothing, get_texture, delete_texture, read_texture),
    RACE(with_nothing, get_texture, destroy_context, read_texture),
    RACE(with_nothing, read_twice, write_texel, sees_texel),
    RACE(with_nothing, read_in_a_query, draw_elsewhere, counted_its_own),
    RACE(with_nothing, await_fence, replace_fence, was_signalled),
    RACE(with_list, call_list, delete_list, ran_the_list),
};

int main(void) {
    open_display();
    use(new_context(0, 0));
    for (int i = 0; i < WORDS; i++) words[i] = OLD;
    for (size_t i = 0; i < sizeof RACES / sizeof *RACES; i++) {
        topic = RACES[i].name, maps[0] = maps[1] = 0, result = 0, memset(seen, 0, sizeof seen);
        waiter = (Worker){.context = new_context(0, 0), .body = RACES[i].wait};
        meddler = (Worker){.context = new_context(0, waiter.context), .body = RACES[i].meddle};
        use(waiter.context), texture = new_target(), paint(RED), glGenQueries(1, &query);
        RACES[i].prepare(), glFinish();
        check(!glGetError(), "the preparation failed");
        /* A write to a persistent map may have brought another. */
        int server = server_or_exit();
        use(0);

        stop_server(server);
        run_until_stalled(&waiter);
        check(!waiter.done, "the call did not wait");
        run_until_stalled(&meddler);
        kill(server, SIGCONT);
        pthread_join(waiter.thread, 0), pthread_join(meddler.thread, 0);

        use(waiter.context);
        check(RACES[i].holds(), "neither order of the calls explains the outcome");
        use(0), eglDestroyContext(display, waiter.context), eglDestroyContext(display, meddler.context);
    }
    return verdict();
}
