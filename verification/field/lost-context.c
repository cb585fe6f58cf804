/* A context that asked for reset notification learns that its server died, and stays safe to call. */
#include "kit.h"

int main(void) {
    open_display();
    eglBindAPI(EGL_OPENGL_API);
    EGLint robust[] = {EGL_CONTEXT_OPENGL_ROBUST_ACCESS, 1, EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
                       EGL_LOSE_CONTEXT_ON_RESET, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, 0, robust);
    if (!context || !eglMakeCurrent(display, 0, 0, context)) return puts("no robust context"), 2;
    glFinish();

    kill(server_or_exit(), SIGKILL), glFinish();

    int lost = 0;
    for (int i = 0; i < 5; i++) {
        glFinish();
        lost |= glGetError() == GL_CONTEXT_LOST;
    }
    check(lost, "glGetError never gave GL_CONTEXT_LOST");
    check(glGetGraphicsResetStatus() != GL_NO_ERROR, "glGetGraphicsResetStatus reports no reset");

    /* A loop that polls must end (GL 4.6, section 2.3.2). */
    GLint status = 0;
    GLuint available = 0;
    glGetSynciv((GLsync)1, GL_SYNC_STATUS, 1, 0, &status);
    glGetQueryObjectuiv(1, GL_QUERY_RESULT_AVAILABLE, &available);
    check(status == GL_SIGNALED, "a fence never signals");
    check(available, "a query is never available");

    start_again(1);
    return verdict();
}
