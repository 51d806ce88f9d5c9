// The widest vectors that the CPU has and the system saves, by the steps in Intel's manual, volume 1, chapters 14 and 15.
#ifndef POLYOPT_EXTENSIONS_H
#define POLYOPT_EXTENSIONS_H
#ifdef __x86_64__

#include <cpuid.h>

enum po_extension { PO_UNKNOWN, PO_SSE2, PO_AVX2, PO_AVX512 };

static inline enum po_extension po_widest_extension(void) {
  enum { SAVES_YMM = 0x06, SAVES_ZMM_AND_MASKS = 0xe0 };
  const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
  unsigned a, b, c, d, saved;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_AVX))
    return PO_SSE2;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if ((saved & SAVES_YMM) != SAVES_YMM || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2))
    return PO_SSE2;
  return (saved & SAVES_ZMM_AND_MASKS) == SAVES_ZMM_AND_MASKS && (b & avx512) == avx512 ? PO_AVX512 : PO_AVX2;
}

#endif
#endif
