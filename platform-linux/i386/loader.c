/* What glvnd loads in a 32-bit program. It hands over to the 32-bit library, or says why it cannot.
 *
 * Where GLX cannot load a vendor, it takes the system's without a word. So this comes with every x86-64 build, and must
 * compile on a machine that has no 32-bit headers or libraries. Its symbols are found in the program's C library.
 */

void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *name);
char *dlerror(void);
int dprintf(int descriptor, const char *format, ...);
int strcmp(const char *first, const char *second);
char *strdup(const char *text);

enum { RTLD_NOW = 2, STDERR_FILENO = 2, GLX_NO_EXTENSION = 3 };

typedef int handshake(unsigned version, const void *exports, void *vendor, void *imports);

static const char *reason;

static handshake *find_handshake(const char *name) {
    void *library = dlopen(LIBRARY, RTLD_NOW), *function = library ? dlsym(library, name) : 0;
    if (!function) reason = strdup(dlerror());
    return function;
}

/* Callers remove their own arguments, so this can stand for any function whose failure is zero. */
static int refuse(void) {
    static int has_spoken;
    if (!__atomic_exchange_n(&has_spoken, 1, __ATOMIC_RELAXED))
        dprintf(STDERR_FILENO, "mgpipe: a 32-bit program needs the package mgpipe-i386, or `make i386`: %s\n", reason);
    return 0;
}

static int refuse_attribute(void) { return refuse(), GLX_NO_EXTENSION; }
static const char *refuse_string(void) { return refuse(), ""; }
static int refuse_configs(void *display, int screen, int *count) { return count ? *count = refuse() : refuse(); }
static int refuse_choice(void *display, int screen, const int *wanted, int *count) {
    return refuse_configs(display, screen, count);
}

static void *refusal_for(const char *name) {
    static const struct { const char *name; void *function; } refusals[] = {
        {"glXGetFBConfigs", refuse_configs},     {"glXChooseFBConfig", refuse_choice},
        {"glXGetConfig", refuse_attribute},      {"glXGetFBConfigAttrib", refuse_attribute},
        {"glXGetClientString", refuse_string},   {"glXQueryServerString", refuse_string},
        {"glXQueryExtensionsString", refuse_string},
    };
    for (unsigned i = 0; i < sizeof refusals / sizeof *refusals; i++)
        if (!strcmp(name, refusals[i].name)) return refusals[i].function;
    return refuse;
}

static int yes(void) { return 1; }
static int no(void) { return 0; }

/* It is called as soon as a program that links to libGL starts, so it is silent until GLX is used. */
int __glx_Main(unsigned version, const void *exports, void *vendor, void *imports) {
    handshake *real = find_handshake("__glx_Main");
    if (real) return real(version, exports, vendor, imports);
    struct glx_imports { void *is_screen_supported, *proc_address, *dispatch_address, *set_dispatch_index; };
    *(struct glx_imports *)imports = (struct glx_imports){yes, refusal_for, no, no};
    return 1;
}

/* EGL has been told of no other vendor. */
int __egl_Main(unsigned version, const void *exports, void *vendor, void *imports) {
    handshake *real = find_handshake("__egl_Main");
    return real ? real(version, exports, vendor, imports) : refuse();
}
