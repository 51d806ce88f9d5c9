// What surrounds a kernel of spellings.rs. Every row lies in one pool, with room on all sides, so that only a check can fail.
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 48, MARGIN = 8, PITCH = 3 * (SIDE + MARGIN), POOL = 4 * (SIDE + MARGIN) * PITCH, CALLS = 14 };
typedef struct { T *begin, *end; } Range;
typedef struct { int length; T *data; } Slice;
typedef struct { int rows, columns; long pitch; T *data; } Sized;

static jmp_buf failure;
_Noreturn __attribute__((noinline)) static void fail(void) { longjmp(failure, 1); }
static inline int clamp(int x, int last) { return x < 0 ? 0 : x > last ? last : x; }

static inline T *in_slice(const Slice *row, int j) {
  if (j >= row->length) fail();
  return row->data + j;
}

static inline T *in_sized(const Sized *matrix, int i, int j) {
  if (i >= matrix->rows || j >= matrix->columns) fail();
  return matrix->data + i * matrix->pitch + j;
}

// The kernel.

static T pool[POOL];
static struct {
  T *flat, *rows[SIDE], *from_one[SIDE + 1], **planes[SIDE];
  Range ranges[SIDE];
  Slice slices[SIDE];
  Sized sized[1];
} layouts[3];
static unsigned long state = SEED;

static int below(int limit) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % limit;
}

// Every other call is kind. The others get one of these.
enum { SHARED_COLUMN, SHARED_ROW, SAME_ROW_TWICE, ROWS_OVERLAP, SHORT_ROW, TOO_FEW_ROWS, TINY, ODD_STEP, NOT_FINITE, KIND };

static void lay_out(int n, int m, int mood) {
  int side_by_side = below(2), wide = n > m ? n : m;
  for (int which = 0; which < 3; which++) {
    long start = MARGIN * PITCH + MARGIN + which * (side_by_side ? wide - (mood == SHARED_COLUMN) : (wide - (mood == SHARED_ROW)) * PITCH);
    T **rows = layouts[which].rows;
    layouts[which].flat = pool + start;
    layouts[which].sized[0] = (Sized){wide - (mood == TOO_FEW_ROWS) * below(wide), wide - (mood == SHORT_ROW) * below(3), PITCH, pool + start};
    for (int i = 0, turn = below(wide); i < SIDE; i++)
      rows[i] = pool + start + (i < wide ? (i + turn) % wide : i) * PITCH;
    if (mood == SAME_ROW_TWICE || mood == ROWS_OVERLAP) {
      int from = below(3), row = below(n), other = below(n);
      rows[row] = layouts[from < which ? from : which].rows[other] + (mood == ROWS_OVERLAP) * (m - 1);
    }
    for (int i = 0, odd = mood == SHORT_ROW ? below(n) : -1; i < SIDE; i++) {
      layouts[which].from_one[i + 1] = rows[i] - 1;
      layouts[which].planes[i] = rows + i;
      layouts[which].ranges[i] = (Range){rows[i], rows[i] + m - (i == odd)};
      layouts[which].slices[i] = (Slice){wide - (i == odd) * below(wide), rows[i]};
    }
  }
}

// NaNs count as equal.
static unsigned long hash(void) {
  typedef __typeof__(__real__ pool[0]) Part;
  unsigned long sum = 0;
  for (const Part *part = (const Part *)pool; part != (const Part *)(pool + POOL); part++) {
    unsigned long bits = 0;
    if (*part == *part) memcpy(&bits, part, sizeof *part);
    sum = sum * 1000003 + bits;
  }
  return sum;
}

int main(void) {
  __typeof__(kernel) *volatile unknown = kernel;
  for (volatile int call = 0; call < CALLS; call++) {
    int mood = call % 2 ? below(KIND) : KIND, most = mood == TINY ? 3 : SIDE - 10, least = mood == TINY ? 1 : 10;
    int n = least + below(most), m = least + below(most), first = below(3) ? 0 : below(n * m), end = below(3) ? n * m : below(n * m);
    int step = mood == ODD_STEP ? 3 + below(3) : 1 + below(2), reach = below(4);
    for (int at = 0; at < POOL; at++)
      pool[at] = (T)below(1000) / 128 + (sizeof(T) > sizeof __real__ pool[0] ? (T)(below(100) * 0.01i) : 0);
    lay_out(n, m, mood);
    for (int count = 0; mood == NOT_FINITE && (T)0.5 && count < 3; count++) {
      int which = below(2), i = below(n), j = below(m);
      layouts[which].rows[i][j] *= (T[]){INFINITY, NAN, 1e30}[count];
    }
    static double result;
    result = -1;
    if (!setjmp(failure)) result = unknown(n, m, first, end, step, reach, PITCH, MATRICES);
    printf("%lx %a\n", hash(), result == result ? result : -2);
  }
}
