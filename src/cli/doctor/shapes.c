// One nest for each shape of GPU kernel. Runs the one that is named twice, writes the arrays' bytes to standard
// output, and the seconds of the second run to standard error.
#include <stdio.h>
#include <string.h>
#include <time.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its first argument
#define FOR(i, first, end) for (int i = (first); i < (end); i++)
#define SHAPE __attribute__((noinline)) static void

#ifndef N
#define N 1024
#endif
enum { STEPS = 16 };
static double a[N][N], b[N][N], c[N][N];

SHAPE product(void) { FOR(i, 0, N) FOR(j, 0, N) FOR(k, 0, N) c[i][j] += a[i][k] * b[k][j]; }

SHAPE elimination(void) {
  FOR(k, 0, N) {
    FOR(i, k + 1, N) a[i][k] /= a[k][k];
    FOR(i, k + 1, N) FOR(j, k + 1, N) a[i][j] -= a[i][k] * a[k][j];
  }
}

SHAPE points(void) { FOR(i, 0, N) FOR(j, 0, N) c[i][j] = a[j][i] / (b[i][j] + 2); }

SHAPE strips(void) { FOR(i, 0, N) FOR(j, 1, N) b[i][j] += 0.5 * b[i][j - 1]; }

SHAPE wavefront(void) { FOR(i, 1, N) FOR(j, 1, N) b[i][j] = (b[i - 1][j] + b[i][j - 1] + c[i][j]) / 3; }

SHAPE stencil(void) {
  FOR(t, 0, STEPS) {
    FOR(i, 1, N - 1) FOR(j, 1, N - 1) c[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]) / 4;
    FOR(i, 1, N - 1) FOR(j, 1, N - 1) b[i][j] = (c[i - 1][j] + c[i + 1][j] + c[i][j - 1] + c[i][j + 1]) / 4;
  }
}

SHAPE sum(void) {
  long total = 0;
  FOR(i, 0, N) FOR(j, 0, N) total += (long)(1e6 * b[i][j]);
  c[0][0] = (double)total;
}

static const struct {
  const char *name;
  void (*run)(void);
} SHAPES[] = {{"product", product},     {"elimination", elimination}, {"points", points}, {"strips", strips},
              {"wavefront", wavefront}, {"stencil", stencil},         {"sum", sum}};

__attribute__((noinline, annotate("no_polyopt"))) static void fill(void) {
  FOR(i, 0, N) FOR(j, 0, N) {
    a[i][j] = (i == j ? N : 0) + 1.0 / (1 + (i * 7 + j * 3) % 101);
    b[i][j] = 1.0 / (1 + (i * 5 + j * 11) % 103);
    c[i][j] = 1.0 / (1 + (i + j * 13) % 107);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int count, char **arguments) {
  double seconds = 0;
  for (size_t shape = 0; shape < sizeof SHAPES / sizeof *SHAPES; shape++)
    for (int run = 0; run < 2 && count == 2 && strcmp(arguments[1], SHAPES[shape].name) == 0; run++) {
      fill();
      double start = now();
      SHAPES[shape].run();
      seconds = now() - start;
    }
  fprintf(stderr, "shape: seconds=%.9f\n", seconds);
  return fwrite(a, sizeof a, 1, stdout) + fwrite(b, sizeof b, 1, stdout) + fwrite(c, sizeof c, 1, stdout) != 3;
}
