// The part of libc that the run-time support uses. It is compiled for targets whose headers may be missing.
#ifndef POLYOPT_LIBC_H
#define POLYOPT_LIBC_H

typedef __INT32_TYPE__ i32;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __SIZE_TYPE__ usize;

#define NULL ((void *)0)

enum { STANDARD_ERROR = 2, BIND_LAZILY = 1, ONLY_IF_LOADED = 4, TIME_UTC = 1 };

struct moment {
  __INT64_TYPE__ seconds, nanoseconds;
};

void *malloc(usize bytes);
void *calloc(usize count, usize bytes);
void *realloc(void *memory, usize bytes);
void free(void *memory);
i32 madvise(void *start, usize bytes, i32 advice);
char *getenv(const char *name);
i32 strcmp(const char *left, const char *right);
usize strlen(const char *text);
char *strstr(const char *text, const char *part);
__INT64_TYPE__ write(i32 file, const void *data, usize bytes);
__INT64_TYPE__ read(i32 file, void *data, usize bytes);
i32 open(const char *path, i32 flags, ...);
i32 close(i32 file);
i32 dup(i32 file);
i32 dup2(i32 file, i32 other);
void *fopen(const char *path, const char *mode);
i32 fputs(const char *text, void *file);
i32 fclose(void *file);
i32 timespec_get(struct moment *moment, i32 base);
void *dlopen(const char *name, i32 mode);
void *dlsym(void *library, const char *name);
char *dlerror(void);
i32 getpid(void);
i32 sched_yield(void);
i32 sigfillset(void *set);
i32 sigprocmask(i32 how, const void *set, void *previous);
i32 sigaction(i32 signal, const void *action, void *previous);

// These differ between systems; the code generator defines them from the triple. Each library is a list of
// names to try in turn, with a zero after each name and another at the end.
extern const char polyopt_v1_cuda_library[], polyopt_v1_opencl_library[], polyopt_v1_hip_library[];
int *polyopt_v1_errno(void);

#endif
