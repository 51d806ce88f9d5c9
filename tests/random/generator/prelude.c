#pragma clang diagnostic ignored "-Wtautological-compare"
typedef __SIZE_TYPE__ size_t;
int printf(const char *, ...);
void *memset(void *, int, size_t);
void *memcpy(void *, const void *, size_t);
double sqrt(double), fabs(double);
float sqrtf(float), fabsf(float);
int *__errno_location(void);

#define ANYWHERE __attribute__((may_alias, aligned(1)))
typedef unsigned char ANYWHERE bytes1;
typedef unsigned short ANYWHERE bytes2;
typedef unsigned ANYWHERE bytes4;
typedef unsigned long ANYWHERE bytes8;

static unsigned long state = 1, hash;

static unsigned long next_bits(void) {
  state = state * 6364136223846793005ul + 1442695040888963407ul;
  return state >> 11;
}

// Between 0.25 and 1 in magnitude, with a full mantissa.
static inline double next_real(void) {
  double value = next_bits() * 0x1.8p-53 - 0.75;
  return value < 0 ? value - 0.25 : value + 0.25;
}

static inline long next_integer(void) { return (long)(next_bits() >> 43) - 100; }

static void mix_integer(unsigned long bits) {
  hash = (hash ^ bits) * 0x9e3779b97f4a7c15ul;
  hash ^= hash >> 32;
}

static void mix_real(double value) {
  unsigned long bits = 1;
  if (value == value)
    memcpy(&bits, &value, sizeof bits);
  mix_integer(bits);
}
