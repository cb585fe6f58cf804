/* What the Windows programs share: a window, and checks that print one line each. Colours are 0xRRGGBB. */
#define COBJMACROS
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { SIDE = 64, RED = 0xff0000, GREEN = 0x00ff00, BLUE = 0x0000ff, WHITE = 0xffffff };

static int checks, failures;

#define NEED(condition) ((condition) ? (void)0 : (printf("FAIL line %d: %s\n", __LINE__, #condition), exit(1)))
#define TRY(call) NEED(SUCCEEDED(call))

static int is_near(unsigned seen, unsigned wanted) {
    for (int shift = 0; shift < 24; shift += 8)
        if (abs((int)(seen >> shift & 255) - (int)(wanted >> shift & 255)) > 2) return 0;
    return 1;
}

static void check(const char *what, int is_right, unsigned seen, unsigned wanted) {
    checks++, failures += !is_right;
    if (is_right) printf("ok   %s\n", what);
    else printf("FAIL %s: %06x, not %06x\n", what, seen, wanted);
    fflush(stdout);
}

static void expect(const char *what, unsigned seen, unsigned wanted) {
    check(what, is_near(seen, wanted), seen & WHITE, wanted);
}

static void expect_count(const char *what, unsigned seen, unsigned wanted) { check(what, seen == wanted, seen, wanted); }

static void take_messages(void) {
    for (MSG message; PeekMessage(&message, NULL, 0, 0, PM_REMOVE);) DispatchMessage(&message);
}

/* Wine answers the exposure of a new drawable by painting over it, whatever the driver. Let it, before a lone frame. */
static inline void settle(void) {
    for (int turn = 0; turn < 10; turn++) Sleep(50), take_messages();
}

/* A swap is not on the screen at once, so this looks until the colour comes, or has long been overdue. */
static void expect_on_screen(const char *what, HWND window, int x, int y, unsigned wanted) {
    POINT point = {x, y};
    ClientToScreen(window, &point);
    HDC screen = GetDC(NULL);
    unsigned seen = ~wanted;
    for (int attempt = 0; attempt < 200 && !is_near(seen, wanted); attempt++) {
        Sleep(50), take_messages();
        COLORREF colour = GetPixel(screen, point.x, point.y);
        seen = RGB(GetBValue(colour), GetGValue(colour), GetRValue(colour));
    }
    ReleaseDC(NULL, screen);
    expect(what, seen, wanted);
}

static HWND open_window(HWND parent, int x, int y) {
    RegisterClass(&(WNDCLASS){.style = CS_OWNDC, .lpfnWndProc = DefWindowProc, .lpszClassName = "test"});
    DWORD style = WS_VISIBLE | WS_CLIPCHILDREN | (parent ? WS_CHILD : WS_POPUP);
    HWND window = CreateWindow("test", "test", style, x, y, SIDE, SIDE, parent, NULL, NULL, NULL);
    NEED(window);
    take_messages();
    return window;
}

static inline void resize(HWND window, int side) {
    NEED(SetWindowPos(window, NULL, 0, 0, side, side, SWP_NOMOVE | SWP_NOZORDER));
    take_messages();
}

/* One block of DXT1, or BC1, that is all green. */
static const unsigned GREEN_BLOCK[2] = {0x07e007e0, 0};

static int finish(void) {
    printf("%d of %d checks right\n", checks - failures, checks);
    return failures != 0;
}
