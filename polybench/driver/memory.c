#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Not from getrusage, whose figure starts at that of the parent process.
long peak_resident_bytes(void) {
    static const char KEY[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    long kibibytes = 0;
    char line[256];
    while (fgets(line, sizeof line, status))
        if (strncmp(line, KEY, strlen(KEY)) == 0)
            kibibytes = strtol(line + strlen(KEY), NULL, 10);
    (void)fclose(status);
    return kibibytes * 1024;
}
