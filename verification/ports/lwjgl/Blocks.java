import static org.lwjgl.opengl.GL11.*;
import static org.lwjgl.opengl.GL12.*;
import static org.lwjgl.opengl.GL13.*;
import static org.lwjgl.opengl.GL15.*;
import static org.lwjgl.opengl.GL20.*;
import static org.lwjgl.opengl.GL30.*;

import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import org.lwjgl.BufferUtils;
import org.lwjgl.LWJGLException;
import org.lwjgl.opengl.ContextAttribs;
import org.lwjgl.opengl.Display;
import org.lwjgl.opengl.DisplayMode;
import org.lwjgl.opengl.PixelFormat;
import org.lwjgl.opengl.SharedDrawable;

/** Draws through LWJGL in the ways that Minecraft has, and checks its pixels. Colours are 0xRRGGBB. */
public final class Blocks {
    private static final int SIDE = 64;
    private static final FloatBuffer QUAD = floats(-1, -1, 1, -1, 1, 1, -1, 1);
    private static int checks, failures;

    private static FloatBuffer floats(float... values) {
        return BufferUtils.createFloatBuffer(values.length).put(values).flip();
    }

    /** Checks a pixel, and clears the target for the next check. */
    private static void expect(String what, int wanted) {
        IntBuffer pixel = BufferUtils.createIntBuffer(1);
        glReadPixels(8, 8, 1, 1, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV, pixel);
        int seen = pixel.get(0) & 0xffffff, error = glGetError();
        boolean isRight = error == GL_NO_ERROR;
        for (int shift = 0; shift < 24; shift += 8) isRight &= Math.abs((seen >> shift & 255) - (wanted >> shift & 255)) <= 2;
        checks++;
        failures += isRight ? 0 : 1;
        System.out.printf(isRight ? "ok   %s%n" : "FAIL %s: %06x, not %06x; error %x%n", what, seen, wanted, error);
        glClear(GL_COLOR_BUFFER_BIT);
    }

    private static int texture(int colour) {
        int texture = glGenTextures();
        glBindTexture(GL_TEXTURE_2D, texture);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        IntBuffer texel = BufferUtils.createIntBuffer(1).put(0, 0xff000000 | colour);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV, texel);
        return texture;
    }

    private static int quadBuffer() {
        int buffer = glGenBuffers();
        glBindBuffer(GL_ARRAY_BUFFER, buffer);
        glBufferData(GL_ARRAY_BUFFER, QUAD, GL_STATIC_DRAW);
        return buffer;
    }

    private static void fixedFunction() throws LWJGLException, InterruptedException {
        SharedDrawable shared = new SharedDrawable(Display.getDrawable());
        int[] atlas = {0};
        Thread loader = new Thread(() -> {
            try {
                shared.makeCurrent();
                atlas[0] = texture(0xff8040);
                glFinish();
                shared.releaseContext();
            } catch (LWJGLException error) {
                throw new IllegalStateException(error);
            }
        });
        loader.start();
        loader.join();
        shared.destroy();

        int chunk = glGenLists(1);
        glEnableClientState(GL_VERTEX_ARRAY);
        glVertexPointer(2, 0, QUAD);
        glNewList(chunk, GL_COMPILE);
        glDrawArrays(GL_QUADS, 0, 4);
        glEndList();
        glBindTexture(GL_TEXTURE_2D, atlas[0]);
        glEnable(GL_TEXTURE_2D);
        glCallList(chunk);
        expect("a display list, with another thread's texture", 0xff8040);

        glActiveTexture(GL_TEXTURE1);
        texture(0x808080);
        glEnable(GL_TEXTURE_2D);
        quadBuffer();
        glVertexPointer(2, GL_FLOAT, 0, 0);
        glDrawArrays(GL_QUADS, 0, 4);
        expect("a vertex buffer, under a light map", 0x804020);

        glEnable(GL_FOG);
        glFogi(GL_FOG_MODE, GL_LINEAR);
        glFog(GL_FOG_COLOR, floats(0, 0, 1, 1));
        glTranslatef(0, 0, -0.5f);
        glCallList(chunk);
        expect("fog", 0x402090);

        // The JVM catches its own faults and stops its threads by signals, while the driver's threads run.
        for (int frame = 0; frame < 20; frame++) {
            glCallList(chunk);
            Display.update();
            try {
                (frame < 0 ? "" : null).length();
            } catch (NullPointerException expected) {
                if (frame % 10 == 0) System.gc();
            }
        }
        glCallList(chunk);
        expect("frames between faults and collections", 0x402090);
    }

    private static void coreProfile() {
        int program = glCreateProgram();
        for (int stage : new int[] {GL_VERTEX_SHADER, GL_FRAGMENT_SHADER}) {
            int shader = glCreateShader(stage);
            glShaderSource(shader, stage == GL_VERTEX_SHADER
                ? "#version 150\nin vec4 corner; void main() { gl_Position = corner; }"
                : "#version 150\nout vec4 colour; void main() { colour = vec4(.2, .4, .6, 1); }");
            glCompileShader(shader);
            glAttachShader(program, shader);
        }
        glBindAttribLocation(program, 0, "corner");
        glLinkProgram(program);
        glUseProgram(program);
        glBindVertexArray(glGenVertexArrays());
        quadBuffer();
        glVertexAttribPointer(0, 2, GL_FLOAT, false, 0, 0);
        glEnableVertexAttribArray(0);

        glBindFramebuffer(GL_FRAMEBUFFER, glGenFramebuffers());
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture(0), 0);
        glDrawArrays(GL_TRIANGLE_FAN, 0, 4);
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
        glBlitFramebuffer(0, 0, 1, 1, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        expect("a core context's framebuffer", 0x336699);
    }

    public static void main(String[] arguments) throws LWJGLException, InterruptedException {
        Display.setDisplayMode(new DisplayMode(SIDE, SIDE));
        Display.create(new PixelFormat().withDepthBits(24));
        System.out.println(glGetString(GL_RENDERER) + ", " + glGetString(GL_VERSION));
        fixedFunction();
        Display.destroy();

        Display.create(new PixelFormat(), new ContextAttribs(3, 2).withProfileCore(true).withForwardCompatible(true));
        coreProfile();
        Display.destroy();
        System.out.printf("%d of %d checks right%n", checks - failures, checks);
        System.exit(failures == 0 ? 0 : 1);
    }
}
