// The memory for a region's buffers. It does not come from `malloc`: a signal handler may run a nest, or jump out of
// one, and the original loops allow both.
#include "system.h"

enum { SLOT_BITS = 7, SLOTS = 1 << SLOT_BITS, HUGE_PAGE_BYTES = 2 << 20, PAGE_BYTES = 64 << 10 };
// Up to this size a mapping waits for the next region, whose page faults could take as long as its work.
enum { MAX_KEPT_BYTES = 4 << 20, STATIC_BYTES = 1 << 20 };

struct mapping {
  char *start;
  i64 bytes;
};

struct slot {
  _Alignas(64) struct workspace *owner;
  struct mapping mapping;
} polyopt_v2_slots[SLOTS];

// The first small mapping needs no system call, which would take as long as a small nest.
struct {
  _Alignas(64) i32 is_taken;
  _Alignas(64) char bytes[STATIC_BYTES];
} polyopt_v2_static_mapping;

// On the stack of the region's caller.
struct workspace {
  struct slot *slot; // null if all were taken
  struct mapping spare;
};

static void unmap(struct mapping *mapping) {
  i64 bytes = __atomic_exchange_n(&mapping->bytes, 0, __ATOMIC_ACQ_REL);
  if (bytes && mapping->start != polyopt_v2_static_mapping.bytes)
    unmap_memory(mapping->start, bytes);
}

// Touching small pages for the first time can take a tenth of a matrix product's time.
static void map(struct mapping *mapping, i64 bytes) {
  i64 unit = bytes > MAX_KEPT_BYTES ? HUGE_PAGE_BYTES : PAGE_BYTES;
  bytes = (bytes + unit - 1) & -unit;
  i64 slack = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
  _Bool is_static = bytes <= STATIC_BYTES && !__atomic_exchange_n(&polyopt_v2_static_mapping.is_taken, 1, __ATOMIC_RELAXED);
  char *start = is_static ? polyopt_v2_static_mapping.bytes : map_memory(bytes + slack);
  if (!start)
    return;
  if (slack) {
    i64 before = -(i64)start & (slack - 1);
    if (before)
      unmap_memory(start, before);
    start += before;
    unmap_memory(start + bytes, slack - before);
    ask_for_huge_pages(start, bytes);
  }
  mapping->start = start;
  __atomic_store_n(&mapping->bytes, is_static ? STATIC_BYTES : bytes, __ATOMIC_RELEASE);
}

// A slot whose owner had this very address belongs to a region that was left by a jump.
static _Bool claim(struct slot *slot, struct workspace *workspace) {
  struct workspace *owner = NULL;
  return __atomic_compare_exchange_n(&slot->owner, &owner, workspace, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE) ||
         owner == workspace;
}

static struct mapping *mapping_of(struct workspace *workspace) {
  return workspace->slot ? &workspace->slot->mapping : &workspace->spare;
}

__attribute__((noinline)) void polyopt_v2_release(struct workspace *workspace) {
  if (!workspace->slot || mapping_of(workspace)->bytes > MAX_KEPT_BYTES)
    unmap(mapping_of(workspace));
  if (workspace->slot)
    __atomic_store_n(&workspace->slot->owner, NULL, __ATOMIC_RELEASE);
}

// Returns memory that is aligned to a cache line, and must be released; or null.
__attribute__((noinline)) char *polyopt_v2_acquire(struct workspace *workspace, i64 bytes) {
  if (bytes > (i64)1 << 56)
    return NULL;
  // Threads have their stacks far apart, so each tends to find its own slot again.
  u64 first = ((u64)workspace >> 20) * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
  workspace->slot = NULL;
  workspace->spare.bytes = 0;
  for (u64 probe = 0; probe < SLOTS && !workspace->slot; probe++)
    if (claim(&polyopt_v2_slots[(first + probe) % SLOTS], workspace))
      workspace->slot = &polyopt_v2_slots[(first + probe) % SLOTS];

  struct mapping *mapping = mapping_of(workspace);
  if (mapping->bytes < greater(bytes, 1)) {
    unmap(mapping);
    map(mapping, greater(bytes, 1));
  }
  if (mapping->bytes)
    return mapping->start;
  polyopt_v2_release(workspace);
  return NULL;
}

// For `dlclose`. At `exit`, other threads may still be using their slots.
__attribute__((destructor)) static void unmap_kept_memory(void) {
  struct workspace workspace;
  for (workspace.slot = polyopt_v2_slots; workspace.slot < polyopt_v2_slots + SLOTS; workspace.slot++)
    if (__atomic_load_n(&workspace.slot->mapping.bytes, __ATOMIC_RELAXED) && claim(workspace.slot, &workspace)) {
      unmap(&workspace.slot->mapping);
      polyopt_v2_release(&workspace);
    }
}
