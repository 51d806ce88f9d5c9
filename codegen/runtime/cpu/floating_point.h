// The floating-point mode and exception flags, from the CPU's registers: glibc keeps <fenv.h> in libm, which a
// program need not link.
#ifndef POLYOPT_FLOATING_POINT_H
#define POLYOPT_FLOATING_POINT_H

#ifdef __x86_64__
// Fields of MXCSR. The flag for denormal operands is none of C's.
enum { PO_FLAGS = 0x3d, PO_TRAP_MASKS = 0x1f80, PO_ROUNDING_AND_FLUSHING = 0xe040 };

static inline unsigned long po_get_mode(void) {
  unsigned state;
  __asm__ volatile("stmxcsr %0" : "=m"(state) : : "memory");
  return state;
}

static inline void po_set_mode(unsigned long mode) {
  unsigned state = (unsigned)mode;
  __asm__ volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

static inline int po_traps(void) { return (po_get_mode() & PO_TRAP_MASKS) != PO_TRAP_MASKS; }
static inline unsigned long po_get_flags(void) { return po_get_mode() & PO_FLAGS; }
static inline void po_set_flags(unsigned long flags) { po_set_mode((po_get_mode() & ~PO_FLAGS) | flags); }

// Math functions raise some flags in the x87 unit, which has them in the same bits.
static inline unsigned long po_get_all_flags(void) {
  unsigned short x87;
  __asm__ volatile("fnstsw %0" : "=m"(x87) : : "memory");
  return po_get_flags() | (x87 & PO_FLAGS);
}
#else
// Fields of FPSR and of FPCR.
enum { PO_FLAGS = 0x1f, PO_TRAPS = 0x9f00, PO_ROUNDING_AND_FLUSHING = 0x1c00003 };

static inline unsigned long po_get_mode(void) {
  unsigned long mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode) : : "memory");
  return mode;
}

static inline void po_set_mode(unsigned long mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
static inline int po_traps(void) { return (po_get_mode() & PO_TRAPS) != 0; }

static inline unsigned long po_get_status(void) {
  unsigned long status;
  __asm__ volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
  return status;
}

static inline unsigned long po_get_flags(void) { return po_get_status() & PO_FLAGS; }
static inline unsigned long po_get_all_flags(void) { return po_get_flags(); }

static inline void po_set_flags(unsigned long flags) {
  __asm__ volatile("msr fpsr, %0" : : "r"((po_get_status() & ~PO_FLAGS) | flags) : "memory");
}
#endif

// Compilers move arithmetic across these two. What is stored beside `saved` must be complete by then, though.
static inline void po_save_flags(void *saved) {
  *(unsigned char *)saved = (unsigned char)po_get_flags();
  __asm__ volatile("" : : "r"(saved) : "memory");
}

// Whether any flag had to be cleared.
static inline int po_restore_flags(const void *saved) {
  __asm__ volatile("" : : "r"(saved) : "memory");
  unsigned long flags = *(const unsigned char *)saved;
  if (po_get_flags() == flags)
    return 0;
  po_set_flags(flags);
  return 1;
}

#endif
