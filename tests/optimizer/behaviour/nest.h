// A nest that gets register tiles, buffers and threads, for programs that test what is around it.
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define FOR(v, from, to) for (int v = from; v < to; v++)
#define KERNEL __attribute__((noinline))
#define PLAIN __attribute__((noinline, annotate("no_polyopt")))

enum { N = 301 };
double a[N][N], b[N][N], c[N][N];
volatile int size = N;

#ifndef OWN_KERNEL
KERNEL void kernel(int n) { FOR(i, 0, n) FOR(k, 0, n) FOR(j, 0, n) c[i][j] += a[i][k] * b[k][j]; }
#endif

PLAIN void fill(double x, double y) {
  FOR(i, 0, N) FOR(j, 0, N) a[i][j] = x * (1 + i % 3), b[i][j] = y * (1 + j % 5), c[i][j] = 0;
}

PLAIN void print_result(void) {
  unsigned long hash = 0, bits;
  FOR(i, 0, N) FOR(j, 0, N) memcpy(&bits, &c[i][j], 8), hash = (hash ^ hash >> 29 ^ bits) * 0x2545f4914f6cdd1d;
  printf("%lx\n", hash);
}

// A number from /proc/self/status.
PLAIN long status(const char *field) {
  char text[4096] = "";
  FILE *file = fopen("/proc/self/status", "r");
  fread(text, 1, sizeof text - 1, file);
  fclose(file);
  return atol(strstr(text, field) + strlen(field));
}

// A thread that was joined may take a moment to leave the kernel's list.
PLAIN long threads_left(void) {
  for (int tries = 0; tries < 2000 && status("Threads:") > 1; tries++)
    usleep(1000);
  return status("Threads:");
}

PLAIN void tick_every(int microseconds) {
  setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}
