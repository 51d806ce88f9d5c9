// The smallest nest that gets threads and GPU kernels, and a check of its result.
enum { N = 64 };
static double a[N][N], b[N][N];

static void probe(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      b[i][j] = a[j][i] + i;
}

int main(void) {
  a[2][1] = 3;
  probe();
  return b[1][2] != 4;
}
