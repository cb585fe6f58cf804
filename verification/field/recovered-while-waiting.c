/* The server dies while threads wait for it in every way there is. Each gets its answer from the next, unless its context
 * asked to hear of resets. */
#define RECOVERS 1
#include "lost-while-waiting.c"
