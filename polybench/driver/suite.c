// Linked into the programs of an outside suite, with `--wrap=fprintf`, so that one unmodified program serves all
// runs. BENCH_PRINT says how it prints its arrays: `dump` as it would, `exact` with all digits, `nothing` not at all.
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum { AS_WRITTEN, EXACT, NOTHING } printing;

__attribute__((constructor)) static void choose_printing(void) {
    const char *choice = getenv("BENCH_PRINT");
    if (choice && strcmp(choice, "exact") == 0)
        printing = EXACT;
    if (choice && strcmp(choice, "nothing") == 0)
        printing = NOTHING;
    // Unbuffered, a dump costs a system call for each value.
    (void)setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

__attribute__((destructor)) static void report_memory(void) {
    printf("\npeak_bytes %ld\n", peak_resident_bytes());
}

int wrapped_fprintf(FILE *stream, const char *format, ...) __asm__("__wrap_fprintf");

int wrapped_fprintf(FILE *stream, const char *format, ...) {
    const bool prints_real = stream == stderr && (strcmp(format, "%0.2lf ") == 0 || strcmp(format, "%0.2f ") == 0);
    const bool prints_int = stream == stderr && strcmp(format, "%d ") == 0;
    if (printing == NOTHING && (prints_real || prints_int))
        return 0;
    va_list arguments;
    va_start(arguments, format);
    const int written = vfprintf(stream, printing == EXACT && prints_real ? "%.17g " : format, arguments);
    va_end(arguments);
    return written;
}
