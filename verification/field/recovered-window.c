/* The server dies with a frame on its way to a window. The frame appears, though the program makes no further call. */
#define RECOVERS 1
#include "lost-window.c"
