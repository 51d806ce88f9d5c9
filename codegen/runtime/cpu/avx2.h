// Whether the CPU has AVX2 and the system saves its registers, by the steps in Intel's manual, volume 1, chapter 14.
#ifndef POLYOPT_AVX2_H
#define POLYOPT_AVX2_H
#ifdef __x86_64__

#include <cpuid.h>

static inline int po_has_avx2(void) {
  enum { SAVES_XMM_AND_YMM = 6 };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_AVX))
    return 0;
  __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & SAVES_XMM_AND_YMM) == SAVES_XMM_AND_YMM && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

#endif
#endif
